"""The recipe for high-level policies: copy a planner (DAgger), then improve on it with PPO."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from poise_core.navigation import view as v
from poise_core.navigation.walker import Legs, MakeWalkers
from poise_core.settings import Settings
from poise_learn.env import Mirror, Symmetry
from poise_learn.export import export_policy
from poise_learn.memory import Memory
from poise_learn.navigation.envs import envs
from poise_learn.navigation.network import Columns, MapActor, Unscaled
from poise_learn.navigation.strides import Strides
from poise_learn.navigation.tasks import RouteSettings, Task, TaskSettings, make_task
from poise_learn.networks import descend, fast_math, fast_type, reflect, set_rate
from poise_learn.ppo import Ppo, PpoSettings
from poise_learn.soap import Soap
from poise_learn.trainer import Recipe, Trainer


class Schedule(Settings):
    samples: PositiveInt = 2_000_000
    copying_share: float = Field(default=0.4, ge=0, le=1, description="of the run")
    copying_rate: PositiveFloat = 3e-3
    memory: PositiveInt = Field(default=65_536, description="labelled samples that are kept")
    ppo: PpoSettings = PpoSettings(
        steps=16,
        epochs=1,
        discount=0.95,
        gae_lambda=0.8,
        rate=5e-4,
        kl=0.03,
        noise=0.25,
        final_noise=0.12,
        hidden=(192, 128),
    )


class RouteSchedule(Schedule):
    task: RouteSettings = RouteSettings()
    # A map's mirror image costs the network as much as a new map.
    ppo: PpoSettings = Schedule().ppo.model_copy(update={"mirror": False})


class DribbleSchedule(Schedule):
    task: TaskSettings = TaskSettings()


class HighLevelTraining:
    def __init__(self, settings: Schedule, task: Task) -> None:
        self._settings, self._task = settings, task
        self.budget, hidden = settings.samples, settings.ppo.hidden
        size = task.observation.shape[1]
        actor = (
            Columns(0, task.seen_size, hidden, task.action_size)
            if task.dribbles
            else MapActor(task.seen_size, hidden, task.action_size)
        )
        critic = Columns(0 if task.dribbles else v.VIEW_SIZE, size, hidden, 1)
        self._ppo = Ppo(task, settings.ppo, task.symmetry, actor, critic, Unscaled())
        # The critic knows nothing when PPO begins, so the actor starts slowly; PPO raises its rate.
        self._ppo.optimiser.param_groups[0]["lr"] /= 30
        self._copier = Soap(actor.parameters())
        self.parts = {"ppo": self._ppo, "optimiser": self._ppo.optimiser, "copier": self._copier}
        self._memory = Memory(settings.memory)

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        share = self._settings.copying_share
        if progress < share:
            metrics = self._copy(progress / share)
        else:
            metrics = self._ppo.iterate((progress - share) / (1 - share))
        return self._ppo.samples_per_iteration, self._task.metrics() | metrics

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        network = _Exported(self._ppo.actor, self._ppo.symmetry, self._task.seen_size)
        export_policy(network, self._task.policy_info(made_by), path)

    def _copy(self, progress: float) -> dict[str, float]:
        s, task, actor = self._settings, self._task, self._ppo.actor
        set_rate(self._copier, s.copying_rate * min(1, 2 * (1 - progress) + 0.03))
        for _ in range(s.ppo.steps):
            seen, advice = torch.from_numpy(task.observation), torch.from_numpy(task.advice)
            self._memory.add(seen.to(fast_type()), advice)
            with torch.no_grad(), fast_math():
                action = advice if progress < 0.02 else actor(seen)
            task.step((action + s.ppo.noise / 2 * torch.randn_like(action)).numpy())
            seen, advice = self._memory.draw(s.ppo.minibatch)
            with fast_math():
                answer = actor(seen)
            # Nearly the absolute error, so that of two ways round it takes one, not their mean.
            loss = nn.functional.smooth_l1_loss(answer, advice, beta=0.15)
            descend(self._copier, loss)
        return {"imitation_loss": loss.item()}


class _Exported(nn.Module):
    """The actor as PPO runs it, without the critic's hints."""

    def __init__(self, actor: nn.Module, symmetry: Symmetry | None, size: int) -> None:
        super().__init__()
        self.actor, self._symmetry, self._size = actor, symmetry, size

    def forward(self, seen: Tensor) -> Tensor:
        if not self._symmetry:
            return self.actor(seen)
        whole = self._symmetry.observation
        mirrored = reflect(seen, Mirror(whole.index[: self._size], whole.sign[: self._size]))
        return 0.5 * (self.actor(seen) + reflect(self.actor(mirrored), self._symmetry.action))


def recipes(
    legs: Legs, physics: Callable[[str], MakeWalkers], strides: Strides
) -> dict[str, dict[str, Recipe]]:
    """A walker's tasks by name. `physics` gives its walkers in a simulator, for `--sim`."""

    def build(settings: RouteSchedule | DribbleSchedule, sim: str | None, seed: int) -> Trainer:
        return HighLevelTraining(
            settings, make_task(settings.task, legs, physics(sim) if sim else None, seed)
        )

    def schedule(task: TaskSettings) -> Schedule:
        if not isinstance(task, RouteSettings):
            return DribbleSchedule(task=task)
        return RouteSchedule(task=task, samples=4_000_000 if len(task.kinds) > 1 else 1_000_000)

    divided = "task.walkers", "ppo.minibatch", "memory"
    return {
        name: {"guided": Recipe(schedule(vars(spec.settings)["task"]), build, divided=divided)}
        for name, spec in envs(legs, physics, strides).items()
    }
