"""What a task needs from a simulator or a real rig."""

from typing import Protocol

from poise_core.arrays import Array

GRAVITY_M_S2 = 9.81


class Plant(Protocol):
    """`count` copies of one robot, stepped together. Each robot's plant adds its own readings."""

    @property
    def count(self) -> int: ...

    @property
    def position(self) -> Array:
        """Generalised coordinates, one row per copy. A free base leads: x, y, z, then wxyz."""

    @property
    def velocity(self) -> Array:
        """Their rates. A free base leads: linear in the world, then angular in the body frame."""

    def reset(self, ids: Array, position: Array, velocity: Array) -> None:
        """Put the copies `ids` in the given states."""

    def step(self, command: Array) -> None:
        """Advance every copy. One that diverges reads non-finite until it is reset."""
