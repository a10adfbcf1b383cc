"""The quadcopter's trainers: a task, a learner and the export of its policy."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, model_validator

from poise_core.arrays import Array
from poise_core.quadcopter.plant import QuadcopterPlant
from poise_learn.env import Step
from poise_learn.evolution import Evolution, EvolutionSettings
from poise_learn.export import export_policy
from poise_learn.hill_climbing import HillClimber
from poise_learn.quadcopter.flight import MakePlant
from poise_learn.quadcopter.network import SymmetricNetwork
from poise_learn.quadcopter.tasks import Balance, Costs, Fly, World
from poise_learn.sac.agent import Agent, AgentSettings
from poise_learn.trainer import Stateful


class LinearSettings(World):
    episodes: int = Field(default=300, ge=1, le=1_000_000)
    starts: int = Field(default=8, ge=1, le=1024, description="flown side by side in each episode")
    per_rotor: bool = Field(default=False, description="drive each rotor, with no inner loops")


class NeuralSettings(World):
    costs: Costs = Costs()
    samples: int = Field(default=36_000_000, ge=1)
    units: int = Field(default=6, ge=1, le=64, description="hidden, each repeated eight times")
    evolution: EvolutionSettings = EvolutionSettings()


class OffPolicySettings(World):
    costs: Costs = Costs()
    samples: int = Field(default=200_000, ge=1)
    copies: int = Field(default=32, ge=1, le=1024)
    sac: AgentSettings = AgentSettings(
        actor=(64, 64),
        critic=(96, 96),
        critics=1,
        normalised=True,
        soap=True,
        batch=128,
        rate=2e-3,
        last_rate_share=0.2,
        discount=0.97,
        return_steps=3,
        polyak=0.03,
        actor_every=2,
        entropy=(-0.5, -1.5),
        first_temperature=0.01,
        first_spread=0.15,
        temperature_rate=3e-3,
        updates_per_step=0.1,
    )

    @model_validator(mode="after")
    def _has_no_power(self) -> Self:
        if self.sac.power > 1:
            raise ValueError("these rewards are costs, which a power would spoil; set sac.power=1")
        return self


class LinearTrainer:
    """Thrust follows the climb rate and the push; roll and pitch each follow both level speeds."""

    def __init__(self, settings: LinearSettings, make_plant: MakePlant, seed: int) -> None:
        plant = make_plant(settings.airframe, settings.starts)
        self.task = Balance(plant, settings, seed, settings.per_rotor)
        self._samples = settings.starts * round(self.task.seconds / self.task.flight.period_s)
        self.budget = settings.episodes * self._samples
        parts = np.zeros((2, self.task.observation.shape[1], self.task.action_size), bool)
        parts[0, [2, 5], 0] = parts[1, :2, 1:] = True
        # Every rotor acts on both scores, so their weights climb together, on the sum.
        self._names = ("total",) if settings.per_rotor else ("vertical", "planar")
        masks = [np.ones_like(parts[0])] if settings.per_rotor else list(parts)
        self.agent = HillClimber(masks, np.random.default_rng([seed, 1]))
        self.parts: dict[str, Stateful] = {"agent": self.agent}

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        task, agent = self.task, self.agent
        action, done = agent.step(task.observation, None, False), False
        while not done:
            state, reward, _, truncated = task.step(action)
            done = bool(truncated[0])
            action = agent.step(state, task.rewards if len(self._names) > 1 else reward[None], done)
        figures = {"score": agent.best_score, "episode_score": agent.score, "noise": agent.noise}
        return self._samples, {
            f"{name}_{kind}": float(value)
            for kind, values in figures.items()
            for name, value in zip(self._names, values, strict=True)
        }

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        linear = torch.nn.Linear(len(self.agent.best_weights), self.task.action_size, bias=False)
        linear.weight.data = torch.from_numpy(self.agent.best_weights.T)
        export_policy(linear, self.task.info.model_copy(update={"made_by": made_by}), path)


class NeuralTrainer:
    def __init__(self, settings: NeuralSettings, make_plant: MakePlant, seed: int) -> None:
        rng, search = np.random.default_rng(seed), settings.evolution
        self.budget = settings.samples
        self.task = Fly(make_plant(settings.airframe, search.rows), settings, rng, search.distinct)
        self.task.costs = settings.costs
        self.network = SymmetricNetwork(self.task.symmetries(), settings.units)
        weights = self.network.first_weights(rng)
        self.learner = Evolution(self.task, self.network.actors, weights, search, rng)
        self.parts: dict[str, Stateful] = {"learner": self.learner}

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        samples, reward = self.learner.iterate(progress)
        return samples, {"reward": reward, "diverged": self.task.diverged}

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        info = self.task.info.model_copy(update={"made_by": made_by})
        export_policy(self.network.module(self.learner.weights), info, path)


class OffPolicyTrainer:
    """SAC, whose VER swaps left and right. Every score is of the same flights."""

    SAMPLES_AT_ONCE, SCORED_FLIGHTS = 10_000, 128
    REWARD_SCALE = 0.03  # so that values are near one

    def __init__(self, settings: OffPolicySettings, make_plant: MakePlant, seed: int) -> None:
        rng, self._settings, self._seed = np.random.default_rng(seed), settings, seed
        self.budget = settings.samples
        self.task = self._fly(make_plant(settings.airframe, settings.copies), rng)
        self._test_plant = make_plant(settings.airframe, self.SCORED_FLIGHTS)
        self.action_size = self.task.action_size
        self.agent = Agent(settings.sac, self.task.symmetry, settings.copies, rng)
        self.parts: dict[str, Stateful] = {"learner": self.agent.sac, "experience": self}
        self._world = [settings.model_dump_json(exclude={"samples", "sac"}), settings.sac.capacity]

    @property
    def observation(self) -> Array:
        return self.task.observation

    def step(self, action: Array) -> Step:
        """With this it is the agent's `Env`."""
        step = self.task.step(action)
        return step._replace(reward=self.REWARD_SCALE * step.reward)

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        agent, before = self.agent, self.agent.steps
        agent.sac.schedule(progress)
        agent.practise(self, min(self.SAMPLES_AT_ONCE, self.budget))
        test = self._fly(self._test_plant, np.random.default_rng([self._seed, 1]))
        steps = [test.step(agent.sac.act(test.observation))]
        while not steps[-1].truncated[0]:
            steps.append(test.step(agent.sac.act(test.observation)))
        reward = float(np.mean([step.reward for step in steps]))
        return agent.steps - before, {"reward": reward, **agent.sac.figures}

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        info = self.task.info.model_copy(update={"made_by": made_by})
        export_policy(self.agent.sac.policy(), info, path)

    def state_dict(self) -> dict[str, Any]:
        return {"world": self._world, "agent": self.agent.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.agent.load_state_dict(state["agent"])

    def start_from(self, state: dict[str, Any]) -> None:
        """What was flown in another world is left behind."""
        if state["world"] == self._world:
            self.load_state_dict(state)

    def _fly(self, plant: QuadcopterPlant, rng: np.random.Generator) -> Fly:
        task = Fly(plant, self._settings, rng)
        task.costs = self._settings.costs
        return task
