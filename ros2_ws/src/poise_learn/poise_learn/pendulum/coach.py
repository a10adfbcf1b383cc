"""What a model-free learner is rewarded for, and when its episodes end. Scores never use this."""

import numpy as np
from pydantic import Field

from poise_core.arrays import Array, Mask
from poise_core.pendulum.rig import Rig
from poise_core.settings import Settings
from poise_learn.pendulum.task import EPISODE_STEPS, reward

UP_COS, FALLEN_COS = np.cos(0.4), np.cos(0.7)


class Coaching(Settings):
    """The defaults leave the published task as it is."""

    shaped: bool = Field(default=False, description="reward the links' angles from the vertical")
    rise: float = Field(default=0.05, ge=0, le=1, description="shaped: the share for mean height")
    sharp: float = Field(default=2.0, ge=0, description="shaped: falls with the angles, 1/rad^2")
    calm: float = Field(default=0.08, ge=0, description="shaped: falls with the rates, s^2/rad^2")
    drift: float = Field(default=0.0, ge=0, description="shaped: with the cart's speed, s^2/m^2")
    effort: float = Field(default=0.1, ge=0, le=1, description="shaped: share lost at full force")
    whirl: float = Field(default=0.0, ge=0, description="shaped: as calm, for all of the reward")
    fastest_rad_s: float = Field(default=1000.0, ge=1, description="a faster link has failed")
    soft_limit: bool = Field(default=False, description="fails in simulation, as on any rig")
    patience_steps: int = Field(default=EPISODE_STEPS, ge=10, description="of not being upright")
    episode_steps: int = Field(default=EPISODE_STEPS, ge=10, le=EPISODE_STEPS)


class Coach:
    """A `Judge`. It uses the rig's limits, and none of its masses or lengths."""

    def __init__(self, settings: Coaching, rig: Rig, count: int, balances: bool = False) -> None:
        self._settings, self._rig, self._balances = settings, rig, balances
        self._down_steps = np.zeros(count, int)

    def __call__(self, state: Array, force_n: Array, steps: Array) -> tuple[Array, Mask, Mask]:
        settings, (cos, rates) = self._settings, _links(state)
        lowest = cos.min(axis=1)
        self._down_steps = (steps > 1) * self._down_steps + (lowest < UP_COS)
        failed = np.abs(rates).max(axis=1) > settings.fastest_rad_s
        failed |= self._balances & (lowest < FALLEN_COS)
        over = (self._down_steps >= settings.patience_steps) | (steps >= settings.episode_steps)
        return self.rewards(state, force_n), failed, over

    def rewards(self, state: Array, force_n: Array) -> Array:
        """The published reward pays half for hanging still, which is a trap.

        The shaped one pays nothing there, and has a slope at every distance from the top. Whirling
        and swinging half way up are traps too, since they pay again and again. `whirl` closes the
        first, and a learner's `power` the second.
        """
        settings, rig = self._settings, self._rig
        if not settings.shaped:
            return reward(state, force_n, rig.force_limit_n)
        cos, rates = _links(state)
        heights = 0.5 + 0.5 * cos
        away = (settings.calm * rates**2 + settings.sharp * 2 * (1 - cos)).sum(axis=1)
        away += settings.drift * state[:, state.shape[1] // 2] ** 2
        near = heights.prod(axis=1) * (0.3 + 0.7 / (1 + away))
        centred = 1 - 0.3 * np.minimum((state[:, 0] / rig.rail_m) ** 2, 1)
        effort = 1 - settings.effort * (force_n / rig.force_limit_n) ** 2
        rise = settings.rise * heights.sum(axis=1) / heights.shape[1]
        slow = 1 / (1 + settings.whirl * (rates**2).sum(axis=1))
        return (rise + (1 - settings.rise) * near) * slow * centred * effort


def _links(state: Array) -> tuple[Array, Array]:
    """The cosines of the links' angles from the vertical, and their rates."""
    n = state.shape[1] // 2
    return np.cos(state[:, 1:n].cumsum(axis=1)), state[:, n + 1 :].cumsum(axis=1)
