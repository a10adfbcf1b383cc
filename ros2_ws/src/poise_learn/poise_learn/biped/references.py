"""The reference steps that the policy is rewarded for following."""

from typing import NamedTuple, Self

import numpy as np

from poise_core.arrays import Array
from poise_core.biped import constants as c
from poise_core.biped import footsteps as f
from poise_core.biped import gait
from poise_core.biped.kinematics import measure
from poise_core.rotation import wrapped

PHASES = np.linspace(0, 1, c.STEP_TICKS + 1)


class References(NamedTuple):
    """Steps on the left foot, (steps, phases, ...), from one heel strike to the next."""

    strides: Array  # (steps, 3): the length of the step before, its own, and its turn
    height_m: Array
    tilt_rad: Array
    swing_z_m: Array
    joint_rad: Array
    joint_rad_s: Array

    @classmethod
    def of(cls, positions: Array) -> Self:
        """From a plant's positions, (steps, phases, coordinates)."""
        rows = positions.reshape(-1, positions.shape[2])
        body = measure(rows, np.zeros((len(rows), c.JOINT_VELOCITIES.stop)))

        def by_step(values: Array) -> Array:
            return values.reshape(*positions.shape[:2], *values.shape[1:])

        ankles_m, heading_rad = by_step(body.ankles_h.real), by_step(body.heading_rad)
        ahead_m = ankles_m[..., 1] - ankles_m[..., 0]
        turn_rad = wrapped(heading_rad[:, -1] - heading_rad[:, 0])
        turn_rad -= turn_rad.mean()  # what all steps share is the swing of the hips
        return cls(
            np.column_stack([-ahead_m[:, 0], ahead_m[:, -1], turn_rad]),
            by_step(body.height_m),
            by_step(body.tilt_rad),
            by_step(body.ankles_z_m[:, 1]),
            by_step(body.joint_rad),
            np.gradient(by_step(body.joint_rad), c.PERIOD_S, axis=1).astype(np.float32),
        )

    def nearest(self, strides: Array) -> Array:
        return ((self.strides**2).sum(axis=1) - 2 * strides @ self.strides.T).argmin(axis=1)


def own_steps() -> Array:
    """Poise's own walk, over the whole range of strides and turns."""
    lengths_m, turns_rad = np.linspace(*f.RANGES["ahead"], 11), np.linspace(*f.RANGES["turn"], 7)
    grid = np.meshgrid(lengths_m, lengths_m, turns_rad)
    return gait.walk(PHASES, *(axis.reshape(-1, 1) for axis in grid))
