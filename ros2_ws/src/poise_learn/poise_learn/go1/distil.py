"""The default recipe: PPO teaches a small network that sees the truth, and the policy copies it.

The policy copies the teacher from the start, so a run that is cut short leaves its best so far.
For the last part it drives the robots itself, and the teacher only labels (DAgger).
"""

import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from poise_core.arrays import Array
from poise_core.settings import Settings
from poise_learn import ranks
from poise_learn.env import Mirror
from poise_learn.export import export_policy
from poise_learn.go1 import layout
from poise_learn.go1.network import BLOCK_ENDS, HistoryPolicy
from poise_learn.go1.task import Go1Task, GuidedTask, TaskSettings
from poise_learn.go1.world import MakePlant
from poise_learn.memory import Memory
from poise_learn.networks import descend, fast_math, reflect, set_rate
from poise_learn.overlap import Chore, beside
from poise_learn.ppo import Ppo, PpoSettings
from poise_learn.soap import Soap

_LABELS = Mirror.joined(layout.JOINTS, layout.ESTIMATE)
_FEATURES = Mirror.joined(*[layout.FRAME] * len(BLOCK_ENDS))


class DistilSettings(Settings):
    samples: PositiveInt = 47_900_000
    task: TaskSettings = TaskSettings()
    teacher: PpoSettings = PpoSettings(
        steps=16,
        minibatch=2048,
        discount=0.98,
        hidden=(256, 128, 128),
        activation="hardswish",
        final_noise=0.3,
    )
    coarse_share: float = Field(
        default=0.42, ge=0, lt=1, description="of the run, at 10 ms physics steps"
    )
    gentle_samples: NonNegativeInt = Field(
        default=10_000_000,
        description="until then a short run's teacher stays at 10 ms, with nothing made harsher",
    )
    teacher_share: float = Field(default=0.86, gt=0, lt=1, description="of the run")
    rate: PositiveFloat = Field(
        default=2e-3, description="the policy's; falls to zero while it drives"
    )
    minibatch: PositiveInt = 1024
    memory: PositiveInt = Field(default=400_000, description="labelled samples that are kept")


class _Teacher(torch.nn.Module):
    """Blind to friction. The policy cannot know it until a foot slips, so it must not copy a
    teacher that takes risks where the grip is good."""

    samples: torch.Tensor  # that it has learned from

    def __init__(self, task: Go1Task, settings: PpoSettings) -> None:
        super().__init__()
        self.register_buffer("samples", torch.zeros((), dtype=torch.long))
        size = task.observation.shape[1]
        self.network = settings.network(size, task.action_size, output_gain=0.01)
        self._sees = (torch.arange(size) != task.friction_column).float()

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        return self.network(batch * self._sees)


class Distillation:
    def __init__(self, settings: DistilSettings, make_plant: MakePlant, seed: int) -> None:
        self._settings, self.budget = settings, settings.samples
        self.task = Go1Task(settings.task, make_plant, seed)
        self._guided = GuidedTask(self.task)
        self._actor = _Teacher(self.task, settings.teacher)
        self.teacher = Ppo(self._guided, settings.teacher, self.task.symmetry, self._actor)
        self.student = HistoryPolicy()
        self._optimiser = Soap(self.student.parameters())
        self.parts = {
            "teacher": self.teacher,
            "teacher_optimiser": self.teacher.optimiser,
            "student": self.student,
            "student_optimiser": self._optimiser,
            "curriculum": self.task.commander.curriculum,
        }
        self._driver = copy.deepcopy(self.student)  # it holds still while the student learns
        self._memory, self._steps = Memory(settings.memory), 0

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        s, samples = self._settings, self.teacher.samples_per_iteration
        gentle = int(self._actor.samples) < s.gentle_samples
        coarse = progress < (s.teacher_share if gentle else s.coarse_share)
        self.task.use_substeps(2 if coarse else s.task.conditions.substeps)
        self.task.be_careful(not coarse and not gentle)
        if progress < s.teacher_share:
            self._actor.samples += samples * ranks.count()
            taught = progress / s.teacher_share
            self.task.ramp_penalties(taught)
            metrics = self.teacher.iterate(taught, self._watch, self._lesson(samples // 5, s.rate))
        else:
            self._driver.load_state_dict(self.student.state_dict())
            rate = s.rate * (1 - progress) / (1 - s.teacher_share)
            with beside(self._lesson(samples, rate)) as losses:
                reward = self._drive()
            metrics = {"reward": reward, **losses}
        return samples, self.task.metrics() | metrics

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        export_policy(self.student, self.task.policy_info(made_by), path)

    def _watch(self, correction: Array) -> None:
        self._steps += 1
        if self._steps % 5 == 0:  # neighbouring steps teach nearly the same
            self._store(self._pooled(), correction)

    def _pooled(self) -> torch.Tensor:
        with torch.autocast("cpu", enabled=False):
            return self.student.features(torch.as_tensor(self.task.history))

    @torch.no_grad()
    def _drive(self) -> float:
        rewards = []
        with fast_math():
            for _ in range(self._settings.teacher.steps):
                features = self._pooled()
                advice = self.teacher(torch.as_tensor(self.task.observation))
                self._store(features, advice.numpy(force=True))
                action, _ = self._driver.heads(self._driver.normaliser(features))
                rewards.append(self.task.step(action.numpy(force=True)).reward.mean())
        return float(np.mean(rewards))

    def _store(self, features: torch.Tensor, correction: Array) -> None:
        labels = np.hstack([self._guided.corrected(correction), self.task.estimate])
        self._memory.add(features.half(), torch.as_tensor(labels).float())

    def _lesson(self, samples: int, rate: float) -> Chore:
        size = self._settings.minibatch
        count = max(1, samples // size) if self._memory else 0
        return partial(self._imitate, [self._memory.draw(size) for _ in range(count)], rate)

    def _imitate(self, minibatches: list[list[torch.Tensor]], rate: float) -> dict[str, float]:
        if not minibatches:
            return {}
        set_rate(self._optimiser, rate)
        for step, (stored, labels) in enumerate(minibatches):
            features, half = stored.float(), len(labels) // 2
            for values, mirror in ((features, _FEATURES), (labels, _LABELS)):
                values[:half] = reflect(values[:half], mirror)
            if step == 0:
                self.student.normaliser.update(features)
            with fast_math():
                action, estimate = self.student.heads(self.student.normaliser(features))
            action_loss = torch.nn.functional.huber_loss(action, labels[:, :12], delta=0.5)
            estimate_loss = torch.nn.functional.huber_loss(estimate, labels[:, 12:], delta=0.1)
            descend(self._optimiser, action_loss + estimate_loss)
        return {"imitation_loss": action_loss.item(), "estimate_loss": estimate_loss.item()}
