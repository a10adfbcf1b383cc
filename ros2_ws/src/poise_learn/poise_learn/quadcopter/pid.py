"""The baseline: a PID cascade laid out like PX4's, under the same limits as a policy."""

import math
from typing import NamedTuple

import numpy as np

from poise_core.arrays import Array
from poise_core.plant import GRAVITY_M_S2
from poise_core.quadcopter.observer import ACTION
from poise_learn.quadcopter.flight import Flight

SCALES = {"goal": 1.0, "velocity": 1.0, "lean": 1.0}


class Gains(NamedTuple):
    """As `benchmarks/quadcopter_pid.py` tuned them, on the neural policy's task and reward."""

    across_position_1_s: float = 1.16
    across_velocity_1_s: float = 3.57
    across_integral_1_s2: float = 2.53
    across_derivative: float = 0.00637
    up_position_1_s: float = 2.08
    up_velocity_1_s: float = 11.2
    up_integral_1_s2: float = 32.4
    up_derivative: float = 0.00562
    integral_limit_m_s2: float = 9.02
    full_lift_g: float = 2.84  # beyond it, climbing leaves no thrust for moving across
    across_reserve_g: float = 0.545  # but for this much


class Pid:
    """Position error to wanted velocity, then a PID to wanted force. One episode's memory.

    Unlike PX4 it cuts the thrust while it points the wrong way, which saves height in a throw.
    `gains` has one row for all copies, or one for each.
    """

    def __init__(self, flight: Flight, gains: Array) -> None:
        self._flight = flight
        columns = np.array(gains, np.float32, ndmin=2).T
        self._kp, self._kv, self._ki, self._kd = (columns[[k, k, k + 4]] for k in range(4))
        self._limit, self._full, self._reserve = columns[8:]
        self._integral: Array = np.zeros((3, flight.plant.count), np.float32)
        self._acceleration = self._integral.copy()
        self._velocity: Array | None = None

    def __call__(self, observation: Array) -> Array:
        layout, period_s = self._flight.layout, self._flight.period_s
        scales = {term.name: term.scale[0] for term in layout.terms}
        goal, velocity, lean = (observation[:, layout.columns[n]].T / scales[n] for n in SCALES)
        if self._velocity is not None:
            self._acceleration += ((velocity - self._velocity) / period_s - self._acceleration) / 2
        self._velocity = velocity
        error = self._kp * goal - velocity
        x, y, z = (self._kv * error + self._integral - self._kd * self._acceleration) / GRAVITY_M_S2

        # Height comes first; moving across gets what thrust and tilt are left.
        lift = np.maximum(1 + z, 0.1)
        held = np.minimum(lift, self._full)
        spare = np.sqrt(self._full**2 - held**2) + self._reserve
        across = np.hypot(x, y) + 1e-6
        granted = np.minimum(across, np.minimum(spare, held * math.tan(ACTION.scale[1])))
        free = [granted == across, granted == across, held == 1 + z]
        self._integral += self._ki * error * period_s * free
        self._integral = np.clip(self._integral, -self._limit, self._limit)

        force = lift * (1 + lean[2]) + (x * lean[0] + y * lean[1]) * granted / across
        tilt = np.arctan2(granted, held) / across / ACTION.scale[1]
        return np.array([np.sqrt(np.maximum(force, 0)) - 1, -y * tilt, x * tilt], np.float32).T
