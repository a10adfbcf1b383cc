"""The recorder's place in a stack, and what it keeps so that a replay needs nothing else."""

import json
import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from poise_core.errors import InputError
from poise_core.files import read_text, refuse_existing
from poise_core.settings import YAML_LIMIT_BYTES, Settings, validate
from poise_ros.stack import NodeSpec, Stack, Value, fixed

ORIGIN_FILE = "poise.json"
POLICY_FILE = "policy.onnx"
RECORDER = "recorder"


def with_recorder(stack: Stack, folder: Path) -> Stack:
    refuse_existing(folder)
    bag = fixed("bag", str(folder), "The bag's folder")
    factory = "poise_ros.bags.recorder:Recorder"
    return stack.with_node(
        NodeSpec(name=RECORDER, factory=factory, parameters=(bag,), own_process=True)
    )


def kept_policy(folder: Path, parameter: str) -> Path:
    """Where a bag keeps the policy that a node's parameter named."""
    return folder / f"{parameter}.onnx"


class Origin(Settings):
    robot: str
    namespace: str
    policy: str  # where the policy file came from
    parameters: dict[str, dict[str, Value]]  # by node, as they were at the start
    arithmetic: str

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        path = folder / ORIGIN_FILE
        if not path.is_file():
            return None
        try:
            return validate(cls, json.loads(read_text(path, YAML_LIMIT_BYTES)), str(path))
        except (ValueError, RecursionError):
            raise InputError(f"{path} is damaged; delete it, or copy the bag again") from None


def arithmetic() -> str:
    """All that decides how this computer rounds a network's sums."""
    models: list[str] = []
    with suppress(OSError):
        models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = models[0] if models else platform.machine()
    return f"{processor}, onnxruntime {onnxruntime.__version__}, NumPy {np.__version__}"
