"""The swing-up task of Baek et al. (2024), on any plant, with or without what a rig adds."""

import numpy as np
from pydantic import Field

from poise_core.arrays import Array, Mask
from poise_core.errors import InputError
from poise_core.observation import History
from poise_core.pendulum import dynamics, observer
from poise_core.pendulum.episode import Judge
from poise_core.pendulum.plant import VariablePlant, state_of
from poise_core.pendulum.rig import Rig
from poise_core.plant import Plant
from poise_core.policy_info import PolicyInfo
from poise_core.rotation import wrapped
from poise_core.settings import Settings
from poise_learn.env import Endings, Mirror, Step, Symmetry
from poise_learn.pendulum.conditions import Conditions, Sensors

EPISODE_STEPS = 1000
UPRIGHT_RAD = 0.2


class RewardShape(Settings):
    effort: float = Field(default=0.2, ge=0, le=1, description="the share lost at full force")
    centred: float = Field(default=0.57, ge=0, description="falls with the cart's offset, 1/m^2")
    calm: float = Field(default=0.09, ge=0, description="falls with a joint's rate, s^2/rad^2")


PUBLISHED = RewardShape()


def reward(
    state: Array, force_n: Array, force_limit_n: float, shape: RewardShape = PUBLISHED
) -> Array:
    """The published product, in joint angles and rates. Hanging still earns 0.5."""
    n = state.shape[1] // 2
    position, velocity = state[:, :n], state[:, n:]
    effort = 1 - shape.effort + shape.effort * np.maximum(1 - (force_n / force_limit_n) ** 2, 0)
    centred = 0.5 + 0.5 * np.exp(-shape.centred * position[:, 0] ** 2)
    upright = 0.5 + 0.25 * (1 + np.cos(position[:, 1:]))
    calm = 0.5 + 0.5 * np.exp(-shape.calm * velocity[:, 1:] ** 2)
    return effort * centred * upright.prod(axis=1) * calm.min(axis=1)


def is_upright(state: Array) -> Mask:
    """Every link is within `UPRIGHT_RAD` of the vertical."""
    angles = dynamics.from_vertical(state)[:, 1 : state.shape[1] // 2]
    return np.abs(wrapped(angles)).max(axis=1) < UPRIGHT_RAD


def symmetry(info: PolicyInfo) -> Symmetry:
    """Left and right swapped, which changes neither the motion's laws nor the reward."""
    layout = info.observation
    signs = [1 if t.name in observer.EVEN_SIGNALS else -1 for t in layout.terms for _ in t.scale]
    return Symmetry(Mirror.signs(*signs * layout.frames), Mirror.signs(-1))


class SwingUp:
    """An `Env`. Beside the observation it shows `estimate`, `steps`, and the true state `reached`
    by the last step, before any reset."""

    action_size = 1
    reward_shape = PUBLISHED

    def __init__(
        self,
        plant: Plant,
        rig: Rig,
        info: PolicyInfo,
        conditions: Conditions,
        rng: np.random.Generator,
    ) -> None:
        varies = conditions.parameter_error or conditions.damping_error or conditions.friction[1]
        if varies and not isinstance(plant, VariablePlant):
            raise InputError(
                "this simulator cannot vary its rigs; leave out --sim, or set parameter_error, "
                "damping_error and friction to 0"
            )
        self.plant, self.count, self.rig, self.conditions = plant, plant.count, rig, conditions
        self._info, self._rng = info, rng
        self._history = History(info.observation, self.count)
        self.sensors = (
            Sensors(rig, info, self.count, conditions, rng) if conditions.sensed else None
        )
        self._sent_n = np.zeros((self.count, conditions.lag_steps + 1))  # the newest is last
        self._gain = np.ones(self.count)
        self.steps = np.zeros(self.count, int)
        self.diverged = 0
        self.endings = Endings()
        self.reset()

    @property
    def symmetry(self) -> Symmetry:
        return symmetry(self._info)

    def reset(self) -> None:
        """Start every episode again."""
        self._restart(np.arange(self.count))
        self._observe()

    def step(self, action: Array, judge: Judge | None = None) -> Step:
        """Leaving the rail terminates an episode, so that nothing is bootstrapped from there.

        A `judge` gives a learner's own reward in place of the task's, and may end episodes sooner.
        """
        limit_n = self.rig.force_limit_n
        force_n = self._info.action.command(action)[:, 0].clip(-limit_n, limit_n)
        self._sent_n[:, :-1], self._sent_n[:, -1] = self._sent_n[:, 1:], force_n
        self.plant.step(self._gain[:, None] * self._sent_n[:, :1])
        if self.sensors:
            self.sensors.force_n[:] = force_n
        self.steps += 1
        state = state_of(self.plant)
        finite = np.isfinite(state.sum(axis=1))
        self.diverged += int((~finite).sum())
        self.reached = np.where(finite[:, None], state, dynamics.hanging(len(self.rig.links)))
        force_n = np.where(finite, force_n, 0.0)
        terminated = ~finite | (np.abs(self.reached[:, 0]) > self.rig.rail_m)
        truncated = self.steps >= EPISODE_STEPS
        if judge:
            earned, failed, over = judge(self.reached, force_n, self.steps)
            terminated, truncated = terminated | failed, truncated | over
        else:
            earned = reward(self.reached, force_n, limit_n, self.reward_shape)
        earned, truncated = finite * earned, truncated & ~terminated
        if len(ended := self.endings.due(terminated, truncated)[0]):
            self._restart(ended)
        self._observe()
        return Step(self.observation, earned.astype(np.float32), terminated, truncated)

    def push(self, ids: Array, impulse_n_s: Array) -> None:
        """A sideways blow to the last link's centre of mass, while the pendulum is upright."""
        coupling = dynamics.Model.of(dynamics.parameters(self.rig)).coupling[..., 0]
        *inner, last = self.rig.links
        kick = np.linalg.solve(coupling, [1.0, *(link.length_m for link in inner), last.centre_m])
        kick[2:] = np.diff(kick[1:])  # from the vertical to the joints
        velocity = self.plant.velocity[ids] + impulse_n_s[:, None] * kick
        self.plant.reset(ids, self.plant.position[ids], velocity)

    def _restart(self, ids: Array) -> None:
        rig, conditions, rng = self.rig, self.conditions, self._rng
        start = dynamics.hanging(len(rig.links)) * (not conditions.start_upright)
        state = rng.normal(start, conditions.start_noise, (len(ids), len(start)))
        state[:, 0] += conditions.off_centre * rig.rail_m * rng.uniform(-1, 1, len(ids))
        self._gain[ids] = 1 + conditions.gain_error * rng.uniform(-1, 1, len(ids))
        if isinstance(self.plant, VariablePlant):
            self.plant.set_parameters(ids, self._draw_parameters(len(ids)))
        self.plant.reset(ids, *np.hsplit(state, 2))
        self.steps[ids], self._sent_n[ids] = 0, 0.0
        self._history.clear(ids)
        if self.sensors:
            self.sensors.reset(ids, state_of(self.plant)[ids])

    def _observe(self) -> None:
        state = state_of(self.plant)
        self.estimate = (
            self.sensors.estimate(state) if self.sensors else observer.exact(state, self.rig)
        )
        with np.errstate(all="ignore"):
            window = self._history.push(observer.signals(self.estimate, self._sent_n[:, -1]))
        self.observation = np.where(np.isfinite(window), window, 0)

    def _draw_parameters(self, count: int) -> Array:
        conditions, keys = self.conditions, dynamics.parameter_keys(self.rig)
        damps = np.isin(keys, ["drag_n_s_m", "damping_n_m_s", "friction_n"])
        errors = np.where(damps, conditions.damping_error, conditions.parameter_error)
        rows = dynamics.parameters(self.rig) * (
            1 + errors * self._rng.uniform(-1, 1, (count, len(keys)))
        )
        extra_n = self.rig.force_limit_n * self._rng.uniform(*conditions.friction, (count, 1))
        return rows + extra_n * (keys == "friction_n")
