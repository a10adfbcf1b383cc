"""What a rig adds to the published task, and its encoders as a policy meets them."""

from collections import deque
from typing import Annotated

import numpy as np
from pydantic import Field

from poise_core.arrays import Array
from poise_core.pendulum import dynamics, observer
from poise_core.pendulum.estimator import Estimate, Estimator, Reading
from poise_core.pendulum.rig import DELAY_LIMIT_S, PERIOD_S, Rig
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings, Span, span_within

MOTOR_COUNTS = 8192  # an ODrive's default encoder


class Conditions(Settings):
    """How an episode differs from the published task. Errors are drawn evenly, within +-."""

    encoders: bool = Field(default=False, description="counts and the estimator, or the true state")
    delay_s: Annotated[Span, span_within(0, DELAY_LIMIT_S)] = (0.0, 0.0)
    delay_error_s: float = Field(default=0.0, ge=0, le=0.01, description="of the measured delay")
    zero_error_counts: float = Field(default=1.0, ge=0, le=100)
    parameter_error: float = Field(default=0.0, ge=0, le=0.5, description="each mass and length")
    damping_error: float = Field(default=0.0, ge=0, le=1)
    gain_error: float = Field(default=0.0, ge=0, le=0.5, description="the drive's strength")
    friction: Annotated[Span, span_within(0, 0.5)] = Field(
        default=(0.0, 0.0), description="beyond the rig file's, as a share of the force limit"
    )
    start_noise: float = Field(default=0.01, ge=0, le=0.1, description="on each value of the state")
    lag_steps: int = Field(default=0, ge=0, le=10, description="of the force; nothing measures it")
    start_upright: bool = Field(default=False, description="to balance only; no rig starts so")
    off_centre: float = Field(default=0.0, ge=0, le=0.5, description="the start, of the rail")

    @property
    def longest_wait_s(self) -> float:
        """From a reading to its force. The soft limit allows for it."""
        return self.delay_s[1] + self.lag_steps * PERIOD_S

    @property
    def sensed(self) -> bool:
        """Whether the policy sees the rig through the estimator. A delay needs it."""
        return self.encoders or self.delay_s[1] > 0


class Sensors:
    """Encoders that are read late, and the estimator behind them.

    A force that arrives late and a reading that leaves early are the same to a controller. So the
    plant steps on the beat, and the reading comes from between its last states.
    """

    def __init__(
        self,
        rig: Rig,
        info: PolicyInfo,
        count: int,
        conditions: Conditions,
        rng: np.random.Generator,
    ) -> None:
        """As on hardware, the estimator knows only the policy's rig."""
        self._conditions, self._rng = conditions, rng
        self._estimator = Estimator(observer.trained_rig(info), count)
        self._count_size = np.abs(
            [rig.drive.metres_per_turn / MOTOR_COUNTS, *rig.radians_per_count]
        )
        n = len(self._count_size)
        self._states = deque(np.zeros((3, count, 2 * n)), maxlen=3)
        self._zero_counts = np.zeros((count, n))
        self._delay_s, self._measured_delay_s, self.force_n = np.zeros((3, count))
        self._time_s = 0.0

    def reset(self, ids: Array, state: Array) -> None:
        conditions, rng = self._conditions, self._rng
        self._estimator.reset(ids)
        for past in self._states:
            past[ids] = state
        self._delay_s[ids] = rng.uniform(*conditions.delay_s, len(ids))
        error_s = conditions.delay_error_s * rng.uniform(-1, 1, len(ids))
        self._measured_delay_s[ids] = np.maximum(self._delay_s[ids] + error_s, 0)
        shape = self._zero_counts[ids].shape
        self._zero_counts[ids] = conditions.zero_error_counts * rng.uniform(-1, 1, shape)
        self.force_n[ids] = 0.0

    def estimate(self, state: Array) -> Estimate:
        return self._estimator.update(self.read(state))

    def read(self, state: Array) -> Reading:
        self._states.append(state)
        self._time_s += PERIOD_S
        oldest, middle, newest = self._states
        back = self._delay_s / PERIOD_S
        long = (back > 1)[:, None]
        with np.errstate(all="ignore"):
            position = dynamics.position_between(
                np.where(long, oldest, middle),
                np.where(long, middle, newest),
                PERIOD_S,
                1 + long[:, 0] - back,
            )
        counts = np.round(position / self._count_size + self._zero_counts)
        return Reading(
            time_s=self._time_s - self._measured_delay_s,
            position=counts * self._count_size,
            cart_lag_s=np.zeros(len(state)),
            force_n=self.force_n,
            force_time_s=np.full(len(state), self._time_s - PERIOD_S),
            delay_s=self._measured_delay_s,
        )
