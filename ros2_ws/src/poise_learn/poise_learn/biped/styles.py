"""The recipe for styles: copies of a plain policy are fine-tuned, each with a style's reward."""

from pathlib import Path
from typing import Any, get_args

import torch
from pydantic import Field, PositiveInt

from poise_core.biped.constants import ACTION_NAMES, PHASE_BINS
from poise_core.biped.plant import MakePlant
from poise_core.errors import InputError
from poise_core.settings import Settings, changed
from poise_learn.biped.layout import policy_info
from poise_learn.biped.network import Blend, Nudged
from poise_learn.biped.rewards import Style
from poise_learn.biped.task import BipedTask
from poise_learn.biped.training import COARSE_HZ, WalkSettings, learner
from poise_learn.export import export_policy
from poise_learn.plan import CHECKPOINT_FILE, starting_point
from poise_learn.trainer import Stateful

# Each copy starts with these offsets in its phase bins, since noise finds a new posture slowly.
NUDGES_RAD: dict[Style, dict[str, tuple[float, ...]]] = {
    "lean": {"waist_pitch": (0.45,) * 4},
    "straight_knees": {
        "stance_knee": (-0.3, -0.45, -0.45, -0.3),
        "stance_hip_pitch": (0.12, 0.2, 0.2, 0.12),
        "stance_ankle_pitch": (0.1, 0.15, 0.15, 0.1),
    },
    "high_knees": {"swing_hip_pitch": (-0.55, -0.75, 0, 0), "swing_knee": (0.7, 0.9, 0, 0)},
}


class StyleSettings(Settings):
    plain: Path = Field(default=Path("runs/biped"), description="a run of the recipe ppo")
    samples: PositiveInt = Field(default=2_000_000, description="of all the styles together")
    rate: float = Field(default=1.2e-3, gt=0)
    noise: float = Field(default=0.35, gt=0, description="falls to the plain run's last")
    push_share: float = Field(default=0.6, ge=0, le=1, description="of the plain run's pushes")


class StyleTraining:
    """The task and the networks are those of the plain run."""

    def __init__(
        self, settings: StyleSettings, make_plant: MakePlant, seed: int, may_be_coarse: bool
    ) -> None:
        plain, state = _plain_run(settings.plain)
        self.budget, self._rate_hz = settings.samples, plain.task.rate_hz
        self._coarse_share = plain.coarse_share * may_be_coarse
        ppo = plain.ppo.model_copy(update={"rate": settings.rate, "noise": settings.noise})
        self._tasks = {s: BipedTask(plain.task, make_plant, seed, s) for s in get_args(Style)}
        tasks = list(self._tasks.values())
        # The first learner never learns, and only keeps the plain policy.
        self._plain, *self._copies = (
            learner(t, ppo, plain.phase_transform) for t in tasks[:1] + tasks
        )
        self._plain.load_state_dict(state)
        self.parts: dict[str, Stateful] = {"plain": self._plain}
        for (style, task), copy in zip(self._tasks.items(), self._copies, strict=True):
            task.push_share = settings.push_share
            copy.load_state_dict(state)
            copy.actor = Nudged(copy.actor, _nudges(style))
            self.parts |= {style: copy, f"{style}_optimiser": copy.optimiser}

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        metrics: dict[str, float] = {}
        for (style, task), copy in zip(self._tasks.items(), self._copies, strict=True):
            task.use_rate(COARSE_HZ if progress < self._coarse_share else self._rate_hz)
            figures = {"reward": copy.iterate(progress)["reward"]} | task.metrics()
            metrics |= {f"{style}/{name}": value for name, value in figures.items()}
        return sum(copy.samples_per_iteration for copy in self._copies), metrics

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        info = policy_info(list(self._tasks)).model_copy(update={"made_by": made_by})
        export_policy(Blend(self._plain, self._copies), info, path)


def _nudges(style: Style) -> torch.Tensor:
    offsets_rad = [NUDGES_RAD[style].get(name, (0.0,) * PHASE_BINS) for name in ACTION_NAMES]
    return torch.tensor(offsets_rad).T / torch.tensor(policy_info().action.scale)


def _plain_run(folder: Path) -> tuple[WalkSettings, dict[str, Any]]:
    remedy = "give --set plain=DIR the folder of a `poise train biped`"
    if not (folder / CHECKPOINT_FILE).is_file():
        raise InputError(f"{folder} holds no {CHECKPOINT_FILE}; {remedy}")
    plan, parts = starting_point(folder)
    if (plan.task, plan.recipe) != ("biped", "ppo"):
        raise InputError(f"{folder} trained {plan.task} by the recipe {plan.recipe}; {remedy}")
    return changed(WalkSettings(), plan.settings, str(folder)), parts["ppo"]
