"""DeepLoco's own learner, with the sizes and rates of its authors' release.

The actor is pulled toward noisy actions that turned out better than the critic expected (CACLA).
"""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from poise_core.biped.plant import MakePlant
from poise_core.settings import Settings, Span
from poise_learn.biped.layout import policy_info
from poise_learn.biped.network import PhaseTransform
from poise_learn.biped.task import BipedTask, TaskSettings
from poise_learn.export import export_policy
from poise_learn.memory import Memory
from poise_learn.networks import Mlp, Normaliser, descend
from poise_learn.trainer import Stateful

_TICKS = 60  # of an iteration


class PaperSettings(Settings):
    samples: PositiveInt = 32_000_000
    task: TaskSettings = TaskSettings(robots=128, push_n=0)
    hidden: tuple[PositiveInt, ...] = (512, 512)
    discount: float = Field(default=0.95, gt=0, lt=1)
    batch: PositiveInt = Field(default=32, description="and the new samples for each update")
    actor_rate: PositiveFloat = 1e-3
    critic_rate: PositiveFloat = 1e-2
    noise: PositiveFloat = Field(default=0.4, description="of actions; it never changes")
    noisy_share: Span = Field(default=(0.2, 1.0), description="falls from its top to its bottom")
    memory: PositiveInt = Field(default=500_000, description="samples that are kept")
    warm_up: PositiveInt = Field(default=50_000, description="samples before any update")


class _Steps(NamedTuple):
    before: Tensor
    action: Tensor
    reward: Tensor
    after: Tensor
    goes_on: Tensor
    noisy: Tensor


class Cacla:
    def __init__(self, settings: PaperSettings, make_plant: MakePlant, seed: int) -> None:
        s = self._settings = settings
        self.budget, self._task = s.samples, BipedTask(s.task, make_plant, seed)
        (robots, size), actions = self._task.observation.shape, self._task.action_size
        self._normaliser = Normaliser(size)

        def network(outputs: int) -> nn.Module:
            layers = Mlp(PhaseTransform.outputs(size), s.hidden, outputs, nn.ReLU, output_gain=0.01)
            return nn.Sequential(self._normaliser, PhaseTransform(), layers)

        self.actor, self.critic = network(actions), network(1)
        self._optimisers = (
            torch.optim.SGD(self.actor.parameters(), s.actor_rate, 0.9, 0, 5e-4, fused=True),
            torch.optim.SGD(self.critic.parameters(), s.critic_rate, 0.9, fused=True),
        )
        self.parts: dict[str, Stateful] = {
            "actor": self.actor,
            "critic": self.critic,
            "actor_optimiser": self._optimisers[0],
            "critic_optimiser": self._optimisers[1],
        }
        self._memory = Memory(max(s.memory, s.warm_up, robots))

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        s, (low, high) = self._settings, self._settings.noisy_share
        rewards = [self._act(high + (low - high) * progress) for _ in range(_TICKS)]
        samples, held = _TICKS * s.task.robots, len(self._memory)
        metrics = self._task.metrics() | {"reward": sum(rewards) / _TICKS}
        if held >= s.warm_up:
            stored = _Steps(*(column[:held] for column in self._memory.columns))
            if not self._normaliser.rows:
                self._normaliser.update(stored.before)
            noisy = stored.noisy.nonzero()[:, 0]
            for _ in range(max(1, samples // s.batch)):
                self._fit_critic(_Steps(*self._memory.draw(s.batch)))
                if len(noisy):
                    rows = noisy[torch.randint(len(noisy), (s.batch,))]
                    self._fit_actor(_Steps(*self._memory.take(rows)))
        return samples, metrics

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        export_policy(self.actor, policy_info().model_copy(update={"made_by": made_by}), path)

    @torch.no_grad()
    def _act(self, noisy_share: float) -> float:
        s, before = self._settings, torch.as_tensor(self._task.observation)
        action, noisy = self.actor(before), torch.rand(len(before)) < noisy_share
        action += s.noise * noisy[:, None] * torch.randn_like(action)
        after, reward, fell, late = map(torch.as_tensor, self._task.step(action.numpy(force=True)))
        after = torch.where(late[:, None], before, after)
        self._memory.add(*_Steps(before, action, (1 - s.discount) * reward, after, ~fell, noisy))
        return float(reward.mean())

    @torch.no_grad()
    def _target(self, steps: _Steps) -> Tensor:
        later = steps.goes_on * self.critic(steps.after)[:, 0]
        return steps.reward + self._settings.discount * later

    def _fit_critic(self, steps: _Steps) -> None:
        error = self.critic(steps.before)[:, 0] - self._target(steps)
        descend(self._optimisers[1], 0.5 * error.square().mean())

    def _fit_actor(self, steps: _Steps) -> None:
        with torch.no_grad():
            better = self._target(steps) > self.critic(steps.before)[:, 0]
        if better.any():
            error = self.actor(steps.before[better]) - steps.action[better]
            descend(self._optimisers[0], 0.5 * error.square().sum(1).mean())
