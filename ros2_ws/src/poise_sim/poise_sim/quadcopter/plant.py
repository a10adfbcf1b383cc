"""Quadcopters in open air, for training: one rigid body needs no general simulator."""

import math

import numpy as np

from poise_core.arrays import Array
from poise_core.plant import GRAVITY_M_S2
from poise_core.quadcopter.airframe import TICK_S, Airframe
from poise_sim.compiled import compiled
from poise_sim.quadcopter.rotors import Model, Rotors, by_axis, product, push


class OpenAirPlant(Rotors):
    """A `QuadcopterPlant` with no ground."""

    def __init__(self, airframe: Airframe, count: int) -> None:
        super().__init__(airframe, count)
        self.position: Array = np.zeros((7, count), np.float32).T
        self.velocity: Array = np.zeros((6, count), np.float32).T
        self.position[:, 3] = 1
        self._wrench = np.zeros((6, count), np.float32)

    def reset(self, ids: Array, position: Array, velocity: Array) -> None:
        self.position[ids], self.velocity[ids] = position, velocity
        self.spin_up(ids)

    def step(self, command: Array, ticks: int = 1) -> None:
        _fly(
            self.model,
            self.airframe.inertia_kg_m2,
            self.position.T,
            self.velocity.T,
            by_axis(command),
            self.payload_kg,
            self.wind_w_m_s.T,
            self.speed_rad_s,
            self._wrench,
            ticks,
        )


@compiled
def _fly(
    model: Model,
    inertia_kg_m2: tuple[float, float, float],
    position: Array,
    velocity: Array,
    command: Array,
    payload_kg: Array,
    wind_w_m_s: Array,
    speed_rad_s: Array,
    wrench: Array,
    ticks: int,
) -> None:
    """Semi-implicit Euler steps of Newton's and Euler's equations."""
    xx, yy, zz = inertia_kg_m2
    for _ in range(ticks):
        push(model, position, velocity, command, payload_kg, wind_w_m_s, speed_rad_s, wrench)
        for axis in range(3):
            fall_m_s2 = GRAVITY_M_S2 if axis == 2 else 0.0
            for i in range(len(payload_kg)):
                velocity[axis, i] += TICK_S * (wrench[axis, i] / model.mass_kg - fall_m_s2)
                position[axis, i] += TICK_S * velocity[axis, i]
        for i in range(len(payload_kg)):
            p, q, r = velocity[3, i], velocity[4, i], velocity[5, i]
            p, q, r = (
                p + TICK_S / xx * (wrench[3, i] + (yy - zz) * q * r),
                q + TICK_S / yy * (wrench[4, i] + (zz - xx) * r * p),
                r + TICK_S / zz * (wrench[5, i] + (xx - yy) * p * q),
            )
            velocity[3, i], velocity[4, i], velocity[5, i] = p, q, r
            w, x, y, z = product(
                (position[3, i], position[4, i], position[5, i], position[6, i]),
                (1.0, TICK_S / 2 * p, TICK_S / 2 * q, TICK_S / 2 * r),
            )
            unit = 1 / math.sqrt(w * w + x * x + y * y + z * z)
            position[3, i], position[4, i] = unit * w, unit * x
            position[5, i], position[6, i] = unit * y, unit * z
