"""What the navigation tasks need from a walker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from poise_core.arrays import Array, Mask
from poise_core.navigation.worlds import ALL_MAPPED, DRIBBLE, MAPPED, Layout
from poise_core.policy_info import ActionScaling

PERIOD_S = 0.5


@dataclass(frozen=True)
class Legs:
    """A walker as a high-level policy knows it. A command is a row of the values in `ranges`."""

    robot: str
    ranges: Mapping[str, tuple[float, float]]
    mirrored: tuple[str, ...]  # the values that change sign between left and right
    held: Mapping[str, float]  # what the low-level policy is told besides, always the same
    radius_m: float  # the footprint is two discs, `reach_m` ahead of the base and behind it
    reach_m: float
    step_m: float  # a floor that is higher or lower than this is an obstacle
    headroom_m: float  # and so is a ceiling that is lower than this
    # A command from speeds (ahead, left, turning), and the step and the headroom to cope with.
    command: Callable[[Array, Array, Array], Array]
    # From a command: its speeds, the step that it climbs half of the time, and its height.
    effect: Callable[[Array], tuple[Array, Array, Array]]
    posture: tuple[str, ...] = ()  # the values that do not steer
    worlds: tuple[str, ...] = MAPPED  # those with a map that it can cross

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.ranges)

    @cached_property
    def scaling(self) -> ActionScaling:
        low, high = np.array(list(self.ranges.values())).T
        return ActionScaling(offset=tuple((high + low) / 2), scale=tuple((high - low) / 2), clip=1)

    @cached_property
    def resting_action(self) -> Array:
        return self.action(self.plain(np.zeros((1, 3))))

    def action(self, command: Array) -> Array:
        """What a network answers to give this command, or the nearest in range."""
        return self.scaling.clipped((command - self.scaling.offset) / self.scaling.scale)

    def shipped_policy(self, dribbles: bool) -> str:
        return f"{self.robot}-{DRIBBLE if dribbles else ALL_MAPPED}"

    def plain(self, speeds: Array) -> Array:
        """The command for open, level ground."""
        return self.command(speeds, np.zeros(len(speeds)), np.full(len(speeds), np.inf))


class Whereabouts(NamedTuple):
    pose: Array  # x, y and heading
    ball_xy: Array  # zeros where there is none
    fallen: Mask  # in the last period, as is `touched`
    touched: Mask  # an obstacle


class Walkers(Protocol):
    """Many walkers, each alone in a world: in full physics, or a model of their strides."""

    def reset(self, ids: Array, worlds: Array, start_xy: Array) -> None:
        """Stand them at any heading in those of their layouts, whose clocks start again."""

    def step(self, command: Array, running: Mask) -> None:
        """Follow commands for one period. Those that are not running may stay as they are."""

    def whereabouts(self) -> Whereabouts: ...


# From the layouts, which the caller may replace between episodes, a count and a generator.
MakeWalkers = Callable[[Sequence[Layout], int, np.random.Generator], Walkers]


class Scenery(Protocol):
    """The worlds around the copies of a simulated robot."""

    running: Mask  # the other copies are not simulated

    def show(self, ids: Array, layouts: Sequence[Layout]) -> None:
        """Call it after those copies have been reset."""

    def follow(self) -> None:
        """Keep up with the robots and the time. Call it at least every `SCENERY_PERIOD_S`."""

    @property
    def ball_xy(self) -> Array: ...

    @property
    def touched(self) -> Mask:
        """The robot touches an obstacle."""

    @property
    def grounded(self) -> Mask:
        """Its base rests on something."""


SCENERY_PERIOD_S = 0.1
