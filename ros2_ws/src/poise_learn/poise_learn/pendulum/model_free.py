"""SAC on the pendulum: on copies of a simulated rig, or episode by episode on a single one."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from poise_core.arrays import Array, Mask
from poise_core.errors import InputError
from poise_core.pendulum.episode import Apparatus, Episode
from poise_core.pendulum.limits import LimitWatch, Rail
from poise_core.pendulum.observer import trained_rig
from poise_core.pendulum.rig import DELAY_LIMIT_S, Rig
from poise_core.plant import Plant
from poise_learn.env import Step
from poise_learn.export import export_policy
from poise_learn.pendulum.coach import Coach, Coaching
from poise_learn.pendulum.evaluate import run_episodes, summary
from poise_learn.pendulum.guide import Guide
from poise_learn.pendulum.sac_settings import ModelFreeSettings
from poise_learn.pendulum.task import SwingUp, symmetry
from poise_learn.sac.agent import Agent
from poise_learn.trainer import Stateful

STEPS_AT_ONCE, UPDATES_AT_ONCE = 1000, 500  # so that a signal is soon obeyed
_SHAPING = {"rig", "conditions", "coaching", "guide", "guide_room", "frames", "rich_inputs"}


class _ModelFree:
    """The policy that it exports is the one that scored best."""

    def __init__(self, settings: ModelFreeSettings, seed: int, on_rig: bool) -> None:
        self._settings, self._rng = settings, np.random.default_rng(seed)
        self.rig, delay_s = settings.chosen_rig(), settings.conditions.delay_s
        self._info = settings.policy_info(
            (0, DELAY_LIMIT_S) if on_rig and not delay_s[1] else delay_s
        )
        self._guide = Guide(settings.guide, settings.guide_room, self.rig)
        self._info = self._guide.adopt(self._info)
        count = 1 if on_rig else settings.copies
        self.agent = Agent(settings.sac, symmetry(self._info), count, self._rng)
        self.budget = settings.steps
        self.parts: Mapping[str, Stateful] = {"learner": self.agent.sac, "experience": self}
        self._world = [
            settings.model_dump_json(include=_SHAPING),
            on_rig,
            count,
            settings.sac.capacity,
        ]
        self._best: tuple[float, Array | None] = -1.0, None
        self._scored_at = -settings.evaluate_every if settings.guide else 0

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        network = self._guide.around(self.agent.sac.policy(self._best[1]))
        export_policy(network, self._info.model_copy(update={"made_by": made_by}), path)

    def state_dict(self) -> dict[str, Any]:
        scores = {"best": self._best, "scored_at": self._scored_at}
        return {"world": self._world, "agent": self.agent.state_dict(), **scores}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.agent.load_state_dict(state["agent"])
        self._best, self._scored_at = tuple(state["best"]), state["scored_at"]

    def start_from(self, state: dict[str, Any]) -> None:
        """From a run of another rig or reward, only the networks are taken over."""
        theirs, *rest = state["world"]
        plain = {"sac": {"ver": False}}  # which suits any guide
        settings = ModelFreeSettings.model_validate(json.loads(theirs) | plain)
        if [settings.model_dump_json(include=_SHAPING), *rest] == self._world:
            self.load_state_dict(state)

    @property
    def _score_is_due(self) -> bool:
        every = self._settings.evaluate_every
        return self.agent.steps // every > self._scored_at // every

    def _act(self, observation: Array) -> Array:
        return self._guide.total(observation, self.agent.sac.act(observation))

    def _scored(self, mean_return: float) -> dict[str, float]:
        self._scored_at = self.agent.steps
        if mean_return >= self._best[0]:
            self._best = mean_return, self.agent.sac.steady.weights.copy()
        return {"return": mean_return}


class InSimulation(_ModelFree):
    """The steps of all copies count. Those of evaluation do not, and are not learned from."""

    def __init__(
        self, settings: ModelFreeSettings, make_plant: Callable[[Rig, int], Plant], seed: int
    ) -> None:
        super().__init__(settings, seed, on_rig=False)
        rig, conditions = self.rig, settings.conditions
        self._task, self._test = (
            SwingUp(make_plant(rig, count), rig, self._info, conditions, self._rng)
            for count in (settings.copies, settings.evaluation_runs)
        )
        self._coach = Coach(settings.coaching, rig, settings.copies, conditions.start_upright)
        rail, wait_s = Rail(rig), conditions.longest_wait_s
        self._limit = LimitWatch(rail, wait_s)
        if settings.coaching.soft_limit and rail.must_brake(np.zeros(1), np.zeros(1), wait_s):
            raise InputError(
                f"with this rail and {wait_s:g} s of delay and lag, the driver "
                "would brake even a cart at rest; shorten them, or set coaching.soft_limit=false "
                "for a policy that no rig can run"
            )
        self.action_size = 1

    @property
    def observation(self) -> Array:
        return self._task.observation

    def step(self, action: Array) -> Step:
        """With this it is the agent's `Env`."""
        return self._task.step(self._guide.total(self.observation, action), self._judge)

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        agent, before, figures = self.agent, self.agent.steps, {}
        agent.sac.schedule(progress)
        if not self._score_is_due:  # a guide is scored before anything is learned
            figures["reward"] = agent.practise(self, STEPS_AT_ONCE - before % STEPS_AT_ONCE)
        if self._score_is_due:
            scores = summary(run_episodes(self._test, self._act))
            figures = self._scored(scores["mean_return"] or 0.0) | figures
            figures["success_rate"] = scores["success_rate"] or 0.0
        return agent.steps - before, figures | agent.sac.figures

    def _judge(self, state: Array, force_n: Array, steps: Array) -> tuple[Array, Mask, Mask]:
        earned, failed, over = self._coach(state, force_n, steps)
        if self._settings.coaching.soft_limit:
            failed |= self._limit.braked(state[:, : len(self.rig.joint_names)], steps == 1)
        return earned, failed, over


class OnRig(_ModelFree):
    """An iteration is one episode, or some of the updates that the episodes have earned.

    So nothing is learned while the cart moves. Every step counts, and every step is learned from.
    """

    def __init__(self, settings: ModelFreeSettings, apparatus: Apparatus, seed: int) -> None:
        super().__init__(settings, seed, on_rig=True)
        self._apparatus = apparatus
        if settings.conditions.start_upright:
            raise InputError("a rig starts from hanging; leave out conditions.start_upright")
        if self.rig != trained_rig(self._info):
            raise InputError("on a rig, a guide brings its own rig file; set rig=null")

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        agent, settings = self.agent, self._settings
        agent.sac.schedule(progress)
        if agent.owed:
            agent.learn(min(agent.owed, UPDATES_AT_ONCE))
            return 0, agent.sac.figures
        scoring = self._score_is_due
        episode = self._run(scoring)
        figures = {"episode_steps": float(len(episode.rewards))}
        if scoring and not episode.cut_short:
            figures = self._scored(sum(episode.rewards)) | figures
        if episode.rewards:
            self._remember(episode, Coach(settings.coaching, self.rig, 1))
        return len(episode.rewards), figures

    def _run(self, scoring: bool) -> Episode:
        def explore(observation: Array) -> Array:
            return self._guide.total(observation, self.agent.explore(observation))

        coach = Coach(Coaching() if scoring else self._settings.coaching, self.rig, 1)
        episode = Episode(self._info, self._act if scoring else explore, coach)
        self._apparatus.run(episode)
        return episode

    def _remember(self, episode: Episode, coach: Coach) -> None:
        observations, steps = np.array(episode.observations), np.arange(len(episode.actions))
        actions = self._guide.own_part(observations, np.array(episode.actions))
        rewards = np.append(coach.rewards(episode.states[1:], episode.forces_n[:-1]), 0.0)
        terminal = episode.failed & (steps == steps[-2])
        self.agent.replay.add(observations, actions, rewards, terminal, steps == steps[-1])
        self.agent.earn(len(episode.rewards))
