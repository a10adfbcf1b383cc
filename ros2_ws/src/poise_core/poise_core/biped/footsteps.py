"""The low-level policy's goal: the next two footsteps and a heading.

A goal is a row of `RANGES`. `turn` changes the heading. Along the new heading, `ahead` and `left`
move the point between the feet, beside which the swing foot lands. The step after that is the same
again, turn and all, plus `ahead_change` and `left_change`. So a goal means the same on either foot.
"""

import numpy as np

from poise_core.arrays import Array
from poise_core.biped import constants as c
from poise_core.biped.kinematics import Body, flipped
from poise_core.rotation import wrapped

RANGES = {
    "ahead": (-0.15, 0.6),
    "left": (-0.09, 0.09),
    "turn": (-0.6, 0.6),
    "ahead_change": (-0.25, 0.25),
    "left_change": (-0.45, 0.45),
}
NAMES = tuple(RANGES)
AHEAD, LEFT, TURN, AHEAD_CHANGE, LEFT_CHANGE = range(5)
LOW, HIGH = np.array(list(RANGES.values())).T
HALF_WIDTH_M = 0.09
_HEADING_SLACK_RAD = 0.5  # a heading that the body is further from than this is given up


def eased(goal: Array, last_ahead_m: Array) -> Array:
    """Within range, and no more of a change of speed than one step can make."""
    goal = np.clip(goal, LOW, HIGH)
    change_m = np.clip(goal[:, AHEAD] - last_ahead_m, *RANGES["ahead_change"])
    goal[:, AHEAD] = last_ahead_m + change_m
    return goal


def goal_of(step: Array, following: Array) -> Array:
    """From two steps, each ahead, left and turn."""
    change = _stride(following) - _stride(step)
    return np.column_stack([step, change.real, change.imag])


def steady_goal(speeds: Array) -> Array:
    """The goal that holds speeds ahead, to the left and turning."""
    return np.pad(speeds * c.STEP_S, ((0, 0), (0, 2)))


def _stride(step: Array) -> Array:
    """In the frame of the heading before the step."""
    return (step[:, AHEAD] + 1j * step[:, LEFT]) * np.exp(1j * step[:, TURN])


class Footsteps:
    """The step that each of `count` bipeds is taking, fixed in the world when it began."""

    def __init__(self, count: int) -> None:
        self.tick = np.zeros(count, int)  # periods since the stance heel struck
        self.side = np.ones(count)  # of the stance foot: 1 left, -1 right
        self.goal = np.zeros((count, len(NAMES)))
        # The stance ankle, where the swing ankle left, its footstep, and the footstep after.
        self.places_w = np.zeros((count, 4), complex)
        self.heading_rad = np.zeros(count)

    @property
    def phase(self) -> Array:
        return (self.tick / c.STEP_TICKS).astype(np.float32)

    @property
    def due(self) -> Array:
        """The rows whose step is over."""
        return np.flatnonzero(self.tick == c.STEP_TICKS)

    def reset(self, ids: Array, body: Body, ahead_m: Array | float = 0.0) -> None:
        """As if the left heel had just struck."""
        self.tick[ids], self.side[ids], self.goal[ids] = c.STEP_TICKS, -1, 0
        self.goal[ids, AHEAD], self.heading_rad[ids] = ahead_m, body.heading_rad[ids]

    def begin(self, ids: Array, body: Body, goal: Array) -> None:
        self.tick[ids], self.side[ids] = 0, -self.side[ids]
        self.goal[ids] = goal = eased(goal, self.goal[ids, AHEAD])
        side, facing_rad = self.side[ids], body.heading_rad[ids]
        ankles_w = body.to_world(body.ankles_h)[ids]
        stance, swing = np.where((side < 0)[:, None], ankles_w[:, ::-1], ankles_w).T
        behind_rad = wrapped(self.heading_rad[ids] - facing_rad)
        before_rad = facing_rad + behind_rad.clip(-_HEADING_SLACK_RAD, _HEADING_SLACK_RAD)
        self.heading_rad[ids] = before_rad + goal[:, TURN]
        along, beside = np.exp(1j * self.heading_rad[ids]), 1j * side * HALF_WIDTH_M
        stride, change = _stride(goal), goal[:, AHEAD_CHANGE] + 1j * goal[:, LEFT_CHANGE]
        between = stance + (stride - beside) * np.exp(1j * before_rad)
        first, second = between - along * beside, between + along * (stride + change + beside)
        self.places_w[ids] = np.column_stack([stance, swing, first, second])

    def seen_from(self, body: Body) -> tuple[Array, Array]:
        """The four places, (4, count), and the heading, in the frame of `body.mirrored(side)`."""
        places_h = (self.places_w.T - body.place_w).astype(np.complex64)
        places_h *= np.cos(body.heading_rad) - 1j * np.sin(body.heading_rad)
        heading_rad = self.side * wrapped(self.heading_rad - body.heading_rad)
        return flipped(places_h, self.side), heading_rad.astype(np.float32)
