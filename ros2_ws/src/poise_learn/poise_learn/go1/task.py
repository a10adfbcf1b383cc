"""The Go1's training task, over any plant."""

from collections import Counter
from typing import Any

import numpy as np
from pydantic import Field

from poise_core.arrays import Array, Mask
from poise_core.go1 import behavior as b
from poise_core.go1 import clock
from poise_core.go1 import constants as c
from poise_core.go1.observer import Observer
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings
from poise_learn.env import Endings, Mirror, Step, Symmetry
from poise_learn.go1 import layout, reference, rewards
from poise_learn.go1.commands import Commander, CommandSettings
from poise_learn.go1.world import Body, Conditions, MakePlant, World

MEAN_OVER_CYCLES = 0.6
_FRAME = layout.INFO.observation.frame_size
_TRUTH = Mirror.joined(
    layout.ESTIMATE,
    layout.VECTOR,
    layout.SPEEDS,
    Mirror.signs(*[1] * 6),
    *[layout.FEET] * 2,
    *[layout.JOINTS] * 2,
)
_CORRECTION_SCALE = np.tile(np.array([1.6, 1.0, 1.2], np.float32), 4)


class TaskSettings(Settings):
    robots: int = Field(default=512, ge=1, le=65536)
    episode_s: float = Field(default=20.0, ge=1)
    push_every_s: float = Field(default=8.0, gt=0, description="on average")
    push_m_s: float = Field(default=1.3, ge=0, description="the strongest")
    tip_rad_s: float = Field(default=3.0, ge=0, description="of roll and pitch, in a late push")
    # Wider than those of the scores, for a margin on other ground, motors and simulators.
    conditions: Conditions = Conditions(
        friction=(0.25, 1.5),
        contact_hardness=(1.0, 12.0),
        gain_scale=(0.85, 1.15),
        damping_scale=(0.4, 1.5),
    )
    commands: CommandSettings = CommandSettings()
    weights: rewards.Weights = rewards.Weights()
    gait_free: bool = Field(default=False, description="a baseline with no gait to follow")


class Go1Task:
    """An `Env` whose observation is the last `frames` frames, then the simulator's truth."""

    action_size = 12

    def __init__(
        self, settings: TaskSettings, make_plant: MakePlant, seed: int, frames: int = 1
    ) -> None:
        count, self._rng = settings.robots, np.random.default_rng(seed)
        self.settings, self._seen = settings, frames * _FRAME
        self.world = World(make_plant, count, settings.conditions, self._rng)
        self.commander = Commander(settings.commands, count, self._rng)
        self.symmetry = Symmetry(Mirror.joined(*[layout.FRAME] * frames, _TRUTH), layout.JOINTS)
        self.endings = Endings()
        self._penalty_share = 1.0
        self._gait_share = 0.0  # of the reference gait, for a gait-free baseline
        self.be_careful(False)
        self._observer = Observer(layout.INFO, count)
        self._cycle = self._rng.random(count, np.float32)
        self._mean_error = np.zeros((count, 5), np.float32)
        self._targets_rad = (np.tile(np.float32(c.DEFAULT_POSE_RAD), (count, 1)),) * 3
        # Staggered, so that episodes do not all end together.
        self._steps_left = 1 + self._rng.integers(0, round(settings.episode_s / c.PERIOD_S), count)
        self._sums: Counter[str] = Counter()
        self.commander.reset(np.arange(count), np.zeros(count, bool))
        self._observe(self.world.measure())

    def step(self, action: Array) -> Step:
        target_rad = self._observer.targets_rad(action)
        self._targets_rad = (target_rad.astype(np.float32), *self._targets_rad[:2])
        self._push()
        self.world.step(target_rad)
        body = self.world.measure()
        reward = self._reward(body)
        self.commander.step(self._mean_error[:, :3])
        self._steps_left -= 1
        fallen, timed_out = body.fallen, self._steps_left <= 0
        ended, fell = self.endings.due(fallen, timed_out)
        if len(ended):
            self._reset(ended, fell)
            body = self.world.measure()
        self._observe(body)
        return Step(self.observation, reward, fallen, timed_out)

    def ramp_penalties(self, progress: float) -> None:
        """At full weight they would leave a clumsy beginner almost no reward to follow."""
        self._penalty_share = min(1.0, 0.5 + 3 * progress)
        if self.settings.gait_free:  # with no stepping to start from, it learns to stand still
            self._gait_share = max(0.0, min(1.0, 1.5 - 3 * progress))

    def be_careful(self, careful: bool) -> None:
        """Late in a run falls cost more, and what causes them is met more often."""
        weights = self.settings.weights
        if self.settings.gait_free:
            weights = rewards.without(weights, rewards.GAIT_TERMS)
        self._weights = weights if careful else rewards.without(weights, rewards.LATE_TERMS)
        self._fall_cost = weights.late_fall if careful else weights.fall
        self._tip_rad_s = careful * self.settings.tip_rad_s
        self.commander.be_harsh(careful)

    def use_substeps(self, substeps: int) -> None:
        """Change the physics step, which restarts every episode."""
        if substeps != self.world.substeps:
            steps_left = self._steps_left.copy()
            self.world.rebuild(substeps)
            self._reset(np.arange(self.world.count), np.zeros(self.world.count, bool))
            self._steps_left = steps_left
            self._observe(self.world.measure())

    @property
    def estimate(self) -> Array:
        """The true values of what the policy estimates."""
        return self.observation[:, self._seen : self._seen + len(layout.INFO.estimate_names)]

    @property
    def friction_column(self) -> int:
        return self._seen + layout.INFO.estimate_names.index("friction")

    def metrics(self) -> dict[str, float]:
        """Means since the last call, with exploration noise and pushes in them."""
        steps = self._sums.pop("steps")
        means = {name: float(total / steps) for name, total in self._sums.items()}
        self._sums.clear()
        sprints = self.commander.curriculum.sprint_by_gait()
        reached = {f"sprint/{gait}": level for gait, level in sprints.items()}
        return means | reached | {"diverged": self.world.diverged}

    def policy_info(self, made_by: dict[str, Any]) -> PolicyInfo:
        """The metadata of a policy trained here, whose speeds end where the curriculum stands."""
        sprints = self.commander.curriculum.sprint_by_gait()
        facts = {
            "command_ranges": self.settings.commands.command_ranges(sprints),
            "delay_s": self.settings.conditions.delay_s,
            "trained_on": {"sprint_by_gait": sprints},
            "made_by": made_by,
        }
        return layout.INFO.model_copy(update=facts)

    def _reward(self, body: Body) -> Array:
        behavior = self.commander.applied
        # The feet are judged against the clock at the end of the step.
        phase = clock.foot_phases(clock.advance(self._cycle, behavior), behavior)
        share = c.PERIOD_S / MEAN_OVER_CYCLES * behavior[:, b.FREQUENCY, None]
        self._mean_error += share * (rewards.tracking_error(body, behavior) - self._mean_error)
        step = rewards.Transition(
            self._body, body, behavior, phase, self._mean_error, self._targets_rad
        )
        penalties = rewards.weighted_penalties(step, self._weights)
        self._sums.update(
            steps=1,
            contact_match=(body.contact == clock.in_stance(phase, behavior)).mean(),
            speed_error=np.hypot(self._mean_error[:, 0], self._mean_error[:, 1]).mean(),
            falls_per_minute=body.fallen.mean() * 60 / c.PERIOD_S,
        )
        names = (f"penalty/{term.__name__}" for term in rewards.PENALTIES)
        self._sums.update(dict(zip(names, penalties.mean(axis=1).tolist(), strict=True)))
        c_aux = self._penalty_share * self._weights.c_aux
        reward = rewards.task(step) * np.exp(-c_aux * penalties.sum(axis=0))
        return np.where(body.fallen, np.float32(-self._fall_cost), reward)

    def _push(self) -> None:
        chance = c.PERIOD_S / self.settings.push_every_s
        ids = np.flatnonzero(self._rng.random(self.world.count) < chance)
        size, angle = self._rng.uniform(0, (self.settings.push_m_s, 2 * np.pi), (len(ids), 2)).T
        change = np.column_stack([size * np.cos(angle), size * np.sin(angle), 0 * size])
        tip_rad_s = self._tip_rad_s * self._rng.uniform(-1, 1, (len(ids), 2))
        self.world.plant.push(ids, np.hstack([change, tip_rad_s]))

    def _reset(self, ids: Array, fell: Mask) -> None:
        # Falls soon become rare, so a robot that fell usually faces the same trial again.
        again = fell & (self._rng.random(len(ids)) < 0.8)
        self.world.reset(ids, again)
        self.commander.reset(ids, again)
        self._observer.reset(ids)
        self._mean_error[ids] = 0
        self._steps_left[ids] = self.settings.episode_s / c.PERIOD_S
        for target_rad in self._targets_rad:
            target_rad[ids] = c.DEFAULT_POSE_RAD

    def _observe(self, body: Body) -> None:
        world, behavior = self.world, self.commander.applied
        self._body = body
        self._cycle = clock.advance(self._cycle, behavior)
        phase = clock.foot_phases(self._cycle, behavior)
        self.history = self._observer.observe(world.sense(body), behavior, phase)
        if self.settings.gait_free:
            behavior = behavior.copy()
            behavior[:, b.STEPPING] *= self._gait_share
        guess_rad = reference.joint_targets_rad(behavior, phase)
        self.guess = np.float32((guess_rad - c.DEFAULT_POSE_RAD) / c.ACTION_SCALE_RAD)
        self.observation = np.column_stack(
            [
                self.history[:, -self._seen :],
                body.velocity_b,
                world.friction,
                body.world_from_body[:, 2],
                self._mean_error,
                body.height_m - behavior[:, b.BODY_HEIGHT],
                world.payload_kg,
                world.strength * world.gain_scale,
                world.delay_s / c.PERIOD_S,
                body.contact,
                body.feet_h[..., 2],
                self._observer.previous_action,
                self.guess,
            ]
        )


class GuidedTask:
    """The same task for a learner whose action corrects the reference gait's guess."""

    action_size = Go1Task.action_size

    def __init__(self, task: Go1Task) -> None:
        self._task = task

    @property
    def observation(self) -> Array:
        return self._task.observation

    def corrected(self, action: Array) -> Array:
        return self._task.guess + _CORRECTION_SCALE * action

    def step(self, action: Array) -> Step:
        return self._task.step(self.corrected(action))
