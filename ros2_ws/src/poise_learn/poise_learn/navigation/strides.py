"""A cheap model of a walker, stride by stride, to train on. Scores never come from it.

The walker follows its commands late and inexactly. It is stopped by what it touches, by a bar that
it is too tall for and by a step that it is unlikely to climb, and then it often falls.
"""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field, PositiveFloat

from poise_core.arrays import Array, Mask
from poise_core.navigation import terrain as t
from poise_core.navigation import worlds as w
from poise_core.navigation.view import turned
from poise_core.navigation.walker import PERIOD_S, Legs, Whereabouts
from poise_core.settings import Settings, Span
from poise_learn.compiled import compiled
from poise_learn.navigation.atlas import Atlas, gap_m, movers_near

_SUBSTEPS = 5
_DT_S = PERIOD_S / _SUBSTEPS


class Strides(Settings):
    """The defaults fit the Go1."""

    slew: tuple[PositiveFloat, ...] = Field(
        default=(2.5, 2.0, 5.0, 0.28, 0.3),
        min_length=5,
        max_length=5,
        description="a second: of the three speeds, the step that it climbs, and its height",
    )
    lag_s: Span = (0.08, 0.25)
    gain: Span = Field(default=(0.85, 1.15), description="of each speed, in each episode")
    bias: float = Field(default=0.05, ge=0, description="m/s and rad/s, in each episode")
    noise: float = Field(default=0.06, ge=0, description="m/s and rad/s, in each period")
    fall_chance: float = Field(default=0.25, ge=0, le=1, description="in a period with a touch")
    kick_spread_rad: float = Field(default=0.3, ge=0)
    kick_gain: Span = Field(default=(1.0, 2.0), description="on the speed at which the two meet")


class _Striders:
    """Walkers on open ground."""

    def __init__(self, legs: Legs, strides: Strides, count: int, rng: np.random.Generator) -> None:
        self._legs, self._strides, self._rng = legs, strides, rng
        self._pose, self._speeds, self._gain, self._bias = np.zeros((4, count, 3))
        self._eased, self._lag_s = np.zeros((count, 5)), np.ones((count, 1))
        self._ball_xy = np.zeros((count, 2))
        self._fallen, self._touched = np.zeros((2, count), bool)

    def reset(self, ids: Array, worlds: Array, start_xy: Array) -> None:
        rng, n, given = self._rng, len(ids), self._strides
        self._pose[ids] = np.column_stack([start_xy, rng.uniform(-np.pi, np.pi, n)])
        self._eased[ids] = np.column_stack(self._legs.effect(self._legs.plain(np.zeros((n, 3)))))
        self._speeds[ids] = self._fallen[ids] = self._touched[ids] = 0
        self._gain[ids] = rng.uniform(*given.gain, (n, 3))
        self._bias[ids] = rng.normal(0, given.bias, (n, 3))
        self._lag_s[ids] = rng.uniform(*given.lag_s, (n, 1))

    def step(self, command: Array, running: Mask) -> None:
        wanted, most = (
            np.column_stack(self._legs.effect(command)),
            _DT_S * np.array(self._strides.slew),
        )
        error = self._bias + self._rng.normal(0, self._strides.noise, self._bias.shape)
        share = 1 - np.exp(-_DT_S / self._lag_s)
        self._fallen[:] = self._touched[:] = False
        for _ in range(_SUBSTEPS):
            self._eased += np.clip(wanted - self._eased, -most, most)
            before = self._speeds.copy()
            self._speeds += share * (self._gain * self._eased[:, :3] + error - before)
            move = _DT_S * (before + self._speeds) / 2
            move[:, :2] = turned(move[:, :2], self._pose[:, 2] + move[:, 2] / 2)
            self._move(move)
        self._fallen |= self._touched & (self._rng.random(len(wanted)) < self._strides.fall_chance)

    def whereabouts(self) -> Whereabouts:
        return Whereabouts(*map(np.copy, (self._pose, self._ball_xy, self._fallen, self._touched)))

    def _move(self, move: Array) -> None:
        self._pose += move


class TerrainStriders(_Striders):
    def __init__(
        self, legs: Legs, strides: Strides, atlas: Atlas, count: int, rng: np.random.Generator
    ) -> None:
        super().__init__(legs, strides, count, rng)
        self._atlas, self._worlds, self._time_s = atlas, np.zeros(count, int), np.zeros(count)

    def reset(self, ids: Array, worlds: Array, start_xy: Array) -> None:
        super().reset(ids, worlds, start_xy)
        self._worlds[ids], self._time_s[ids] = worlds, 0

    def _move(self, move: Array) -> None:
        atlas, legs, worlds = self._atlas, self._legs, self._worlds
        # The centres of the footprint's discs, and its two ends.
        ahead_m = np.array([1, -1, 1, -1]) * (legs.reach_m + np.array([0, 0, 1, 1]) * legs.radius_m)
        points_b = np.column_stack([ahead_m, np.zeros(4)])
        here, there = (atlas.terrain.cells(worlds, self._pose + m, points_b) for m in (0, move))

        def heights_m(cells: Array, layer: int) -> Array:
            return t.HEIGHT_UNIT_M * atlas.terrain.at(cells, layer)

        room_m, had_m = (
            atlas.terrain.at(cells[:, :2], t.ROOM).min(axis=1) * (t.ROOM_M / 255) - t.CELL_M / 2
            for cells in (there, here)
        )
        change_m = (heights_m(there, t.FLOOR) - heights_m(here, t.FLOOR))[:, :2]
        rise_m = np.maximum(change_m, -0.8 * change_m).max(axis=1)  # down is a little easier
        luck_m = self._rng.logistic(0, 0.008, len(move))
        trips = (rise_m > 0.02) & (rise_m > self._eased[:, 3] + luck_m)
        headroom_m, was_m = (heights_m(cells, t.HEADROOM).min(axis=1) for cells in (there, here))
        too_tall = headroom_m < np.minimum(self._eased[:, 4], 255 * t.HEIGHT_UNIT_M)
        bumps, drops = room_m < legs.radius_m, atlas.drops[worlds]
        stopped = trips | (too_tall & (headroom_m < was_m)) | (bumps & ~drops & (room_m < had_m))
        move[stopped, :2] = self._speeds[stopped, :2] = 0
        self._pose += move
        self._time_s += _DT_S
        shoved = _shove(
            self._pose, atlas.movers, worlds, self._time_s, legs.radius_m + legs.reach_m / 2
        )
        self._touched |= trips | too_tall | bumps | shoved
        self._fallen |= room_m < np.where(drops, 0.7 * legs.radius_m, 0)


@compiled
def _shove(pose: Array, movers: Array, worlds: Array, time_s: Array, radius_m: float) -> Mask:
    """Push walkers out of the moving boxes."""
    shoved = np.zeros(len(pose), np.bool_)
    for row in range(len(pose)):
        for box in movers_near(movers[worlds[row]], time_s[row], pose[row, 0], pose[row, 1], 1.5):
            depth_m = radius_m - gap_m(box[0], box[1], box[2], box[3])
            if depth_m > 0:
                axis = 0 if abs(box[0]) - box[2] > abs(box[1]) - box[3] else 1
                pose[row, axis] -= math.copysign(depth_m, box[axis])
                shoved[row] = True
    return shoved


class BallStriders(_Striders):
    def __init__(
        self,
        legs: Legs,
        strides: Strides,
        layouts: Sequence[w.Layout],
        count: int,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(legs, strides, count, rng)
        self._layouts, self._ball_m_s = layouts, np.zeros((count, 2))

    def reset(self, ids: Array, worlds: Array, start_xy: Array) -> None:
        super().reset(ids, worlds, start_xy)
        self._ball_xy[ids], self._ball_m_s[ids] = [self._layouts[i].ball_xy for i in worlds], 0

    def _move(self, move: Array) -> None:
        super()._move(move)
        self._ball_m_s *= math.exp(-w.BALL_DRAG_PER_S * _DT_S)
        self._ball_xy += _DT_S * self._ball_m_s
        # To the ball, the walker is a box with rounded corners.
        legs, heading = self._legs, self._pose[:, 2]
        half_m = np.array([legs.reach_m + legs.radius_m / 4, legs.radius_m / 2])
        ball_b = turned(self._ball_xy - self._pose[:, :2], -heading)
        outside_b = ball_b - 0.99 * ball_b.clip(-half_m, half_m)
        apart_m = np.linalg.norm(outside_b, axis=1, keepdims=True) + 1e-9
        depth_m = w.BALL_RADIUS_M + legs.radius_m / 4 - apart_m
        hit = np.flatnonzero(depth_m > 0)
        normal = turned(outside_b[hit] / apart_m[hit], heading[hit])
        closing = ((move[hit, :2] / _DT_S - self._ball_m_s[hit]) * normal).sum(axis=1).clip(0)
        # The legs swing, so even a walker that marks time kicks.
        kick_m_s = (closing + 0.1) * self._rng.uniform(*self._strides.kick_gain, len(hit))
        askew_rad = self._rng.normal(0, self._strides.kick_spread_rad, len(hit))
        self._ball_xy[hit] += depth_m[hit] * normal
        self._ball_m_s[hit] += kick_m_s[:, None] * turned(normal, askew_rad)
