"""The pendulum's own batched plant: the equations that the planner and the estimator use too."""

import numpy as np

from poise_core.arrays import Array
from poise_core.pendulum import dynamics
from poise_core.pendulum.rig import PERIOD_S, Rig

TIMESTEP_S = 0.005


class PendulumPlant:
    """`step` takes forces on the cart, (count, 1), and holds them for `period_s`."""

    def __init__(self, rig: Rig, count: int, period_s: float = PERIOD_S) -> None:
        self.count, self._period_s = count, period_s
        self._model = dynamics.Model.of(np.tile(dynamics.parameters(rig), (count, 1)))
        self._state = np.tile(dynamics.hanging(len(rig.links)), (count, 1))
        self.position, self.velocity = np.hsplit(self._state, 2)

    def reset(self, ids: Array, position: Array, velocity: Array) -> None:
        self.position[ids], self.velocity[ids] = position, velocity

    def set_parameters(self, ids: Array, rows: Array) -> None:
        for part, new in zip(self._model, dynamics.Model.of(rows), strict=True):
            part[..., ids] = new

    def step(self, command: Array) -> None:
        forces_n = command[:, 0].astype(float)
        self._state[:] = dynamics.advance(
            self._model, self._state, forces_n, self._period_s, TIMESTEP_S
        )
