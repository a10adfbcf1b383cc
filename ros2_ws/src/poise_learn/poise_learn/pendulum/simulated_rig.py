"""A simulated rig that runs episodes as a real one does, and shows nothing but its readings."""

import numpy as np

from poise_core.pendulum import dynamics, observer
from poise_core.pendulum.controller import TIMING_NAMES
from poise_core.pendulum.episode import Episode
from poise_core.pendulum.limits import LimitWatch, Rail
from poise_core.pendulum.plant import state_of
from poise_core.pendulum.rig import Rig
from poise_core.plant import Plant
from poise_learn.pendulum.conditions import Conditions, Sensors

CONDITIONS = Conditions(delay_s=(0.005, 0.005), start_noise=0.002)


class SimulatedRig:
    """An `Apparatus`, with encoder counts, 5 ms of delay and the driver's soft limit."""

    def __init__(self, plant: Plant, true_rig: Rig, seed: int) -> None:
        self._plant, self._rig, self._rng = plant, true_rig, np.random.default_rng([seed, 1])
        info = observer.policy_info(true_rig, CONDITIONS.delay_s)
        self._sensors = Sensors(true_rig, info, 1, CONDITIONS, self._rng)

    def run(self, episode: Episode) -> None:
        plant, sensors, told = self._plant, self._sensors, episode.rig
        start = self._rng.normal(dynamics.hanging(len(told.links)), CONDITIONS.start_noise)[None]
        plant.reset(np.zeros(1, int), *np.hsplit(start, 2))
        sensors.reset(np.zeros(1, int), start)
        scale = np.r_[1, np.divide(told.radians_per_count, self._rig.radians_per_count)]
        hanging = dynamics.hanging(len(told.links))[: len(scale)]
        limit = LimitWatch(Rail(told, episode.shakes), CONDITIONS.delay_s[1])
        limit_n, lag_s, steps = told.force_limit_n, told.drive.lag_s, 0
        while not episode.over:
            reading, steps = sensors.read(state_of(plant)), steps + 1
            reading = reading._replace(
                position=hanging + scale * (reading.position - hanging),
                force_time_s=reading.force_time_s + lag_s,
                delay_s=reading.delay_s + lag_s,
            )
            timing = np.column_stack([getattr(reading, name) for name in TIMING_NAMES])
            force_n = episode.step(steps, reading.position, timing).clip(-limit_n, limit_n)
            if limit.braked(reading.position, steps == 1):
                episode.over = episode.failed = True
            plant.step(force_n)
            sensors.force_n[:] = force_n[0]
