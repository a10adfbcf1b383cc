"""What a training run was asked to do, and the folder that keeps it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from poise_core.errors import InputError
from poise_core.settings import Settings, validate
from poise_learn import ranks
from poise_learn.checkpoint import load_checkpoint

POLICY_FILE = "policy.onnx"
CHECKPOINT_FILE = "checkpoint.npz"
CURVES_FILE = "curves.jsonl"


class Plan(Settings):
    """What was asked for. A resumed run keeps it."""

    command: str
    task: str
    recipe: str
    sim: str | None
    seed: int = Field(ge=0, lt=ranks.SEED_LIMIT)
    minutes: float | None = Field(gt=0)
    settings: dict[str, Any]
    start: str | None = None  # the folder of the run that this one fine-tunes
    hardware: bool = False  # its samples are dear, so every iteration is saved


def stored_plan(folder: Path) -> Plan:
    path = folder / CHECKPOINT_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no {CHECKPOINT_FILE} to resume; leave out --resume")
    return validate(Plan, load_checkpoint(path)["plan"], str(path))


def starting_point(folder: Path) -> tuple[Plan, dict[str, Any]]:
    """An earlier run's plan, and the state of its trainer's parts."""
    path = folder / CHECKPOINT_FILE
    if not path.is_file():
        raise InputError(
            f"{folder} holds no {CHECKPOINT_FILE}; give --start the folder of an earlier "
            "`poise train`, since a policy file alone has no optimiser or teacher"
        )
    state = load_checkpoint(path)
    if not state["samples"]:
        raise InputError(f"{folder} has learned nothing yet; resume it, or leave out --start")
    return validate(Plan, state["plan"], str(path)), state["parts"]


def refuse_used(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        resume = "add --resume to go on with it, or " * (folder / CHECKPOINT_FILE).exists()
        raise InputError(f"{folder} is not an empty folder; {resume}choose another --out")
