"""A learner with its replay buffer: it explores, remembers, and catches up on its updates."""

import math
from typing import Any

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from poise_core.arrays import Array
from poise_learn.env import Env, Symmetry
from poise_learn.sac.learner import Sac, SacSettings
from poise_learn.sac.replay import Batch, Replay

ROWS_AT_ONCE = 8192  # minibatches are drawn together, which saves most of the sampling's cost


class AgentSettings(SacSettings):
    updates_per_step: float = Field(default=1.0, gt=0, le=100)
    capacity: int = Field(default=1_000_000, ge=2000, le=10_000_000, description="of the buffer")
    warm_up: int = Field(default=1000, ge=10, description="steps before the first update")
    noise_memory: float = Field(default=0.0, ge=0, lt=1, description="from step to step")
    focus: float = Field(default=0.0, ge=0, le=1, description="share of rows drawn by reward")


class Agent:
    def __init__(
        self, settings: AgentSettings, symmetry: Symmetry, count: int, rng: np.random.Generator
    ) -> None:
        threadpool_limits(1, "blas")  # its products are too small to share out
        self._settings, self._rng = settings, rng
        sizes = len(symmetry.observation.index), len(symmetry.action.index)
        self.sac = Sac(settings, symmetry, rng)
        self.replay = Replay(settings.capacity, count, *sizes)
        self._noise = rng.standard_normal((count, sizes[1]))
        self.steps, self._credit = 0, 0.0

    @property
    def owed(self) -> int:
        """Updates that the steps so far have earned."""
        return int(self._credit)

    def earn(self, steps: int) -> None:
        self.steps += steps
        past_warm_up = min(max(self.steps - self._settings.warm_up, 0), steps)
        self._credit += past_warm_up * self._settings.updates_per_step

    def explore(self, observation: Array) -> Array:
        memory, fresh = self._settings.noise_memory, self._rng.standard_normal(self._noise.shape)
        self._noise = memory * self._noise + math.sqrt(1 - memory**2) * fresh
        return self.sac.draw(observation, self._noise.astype(np.float32)).action

    def practise(self, env: Env, steps: int) -> float:
        """At least that many steps, each followed by its updates. Gives the mean reward."""
        rewards = []
        for _ in range(math.ceil(steps / len(self._noise))):
            observation = env.observation.copy()
            action = self.explore(observation)
            step = env.step(action)
            self.replay.add(observation, action, step.reward, step.terminated, step.truncated)
            self.earn(len(action))
            rewards.append(step.reward.mean())
            self.learn(self.owed)
        return float(np.mean(rewards))

    def learn(self, updates: int) -> None:
        settings, size = self._settings, self._settings.batch
        self._credit -= updates
        while updates:
            now = min(updates, max(ROWS_AT_ONCE // size, 1))
            rows = self.replay.sample(
                self._rng,
                now * size,
                settings.return_steps,
                settings.discount,
                settings.focus,
                settings.power,
            )
            for first in range(0, now * size, size):
                self.sac.update(Batch(*(column[first : first + size] for column in rows)))
            updates -= now

    def state_dict(self) -> dict[str, Any]:
        """Its experience. The networks are the state of `sac`."""
        return {
            "replay": self.replay.state_dict(),
            "steps": self.steps,
            "credit": self._credit,
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.replay.load_state_dict(state["replay"])
        self.steps, self._credit = state["steps"], state["credit"]
        self._rng.bit_generator.state = state["rng"]
