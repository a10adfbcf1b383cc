"""The encoder board: its newest frame, its clock, and the zero of each link."""

import math
from collections import deque

import numpy as np

from poise_core.arrays import Array
from poise_core.pendulum import dynamics, wire
from poise_core.pendulum.rig import PERIOD_S, Rig
from poise_core.rotation import wrapped
from poise_core.safety import Clock
from poise_ros.pendulum.port import Port

FASTEST_RAD_S = 200.0
EARLIEST_S = 0.1  # no frame comes this much sooner than the quickest before it
ODD_FRAMES_LIMIT = 5  # in a row; fewer are damage that the checksum missed
CLOCK_WINDOW_S = 0.5
CLOCK_DRIFT = 500e-6  # the most that a crystal is off by
STILL_STEPS = round(2.0 / PERIOD_S)
STILL_RAD, SAME_ZERO_RAD = 0.02, 0.05
NOT_STILL = "the links must hang still for 2 s; steady them by hand"


class Encoders:
    def __init__(self, path: str, rig: Rig, clock: Clock) -> None:
        self.port = Port("the encoder board", path, rig.encoder_baud)
        self._clock, self._count_rad = clock, np.array(rig.radians_per_count)
        self._hanging_rad = dynamics.hanging(len(rig.links))[1 : 1 + len(rig.links)]
        self._silence = f"{self.port.name} sends no frames; check the port and encoder_baud"
        self._reopen_at = -math.inf
        self.locked = False  # the zero and the clock are in use, so they must not jump
        self.lost_frames = 0
        self._forget()

    def _forget(self) -> None:
        self.frame: wire.Frame | None = None
        self.came_at_s = -math.inf
        self._board_s = self._offset_s = 0.0
        self._raw_rad = self._zero_rad = np.zeros(len(self._count_rad))
        self._rest_rad: Array | None = None
        self._odd_frames = 0
        self._lags: deque[tuple[float, float]] = deque()
        self._recent_rad: deque[Array] = deque(maxlen=STILL_STEPS)

    @property
    def problem(self) -> str:
        if self.locked and self._rest_rad is None:
            return self.port.failure or f"{self.port.name} restarted or jumped; check its power"
        return self.port.failure or ("" if self.frame else self._silence)

    @property
    def angles_rad(self) -> Array:
        return self._raw_rad - self._zero_rad + self._hanging_rad

    @property
    def earliest_arrival_s(self) -> float:
        """When the newest frame would have come, had nothing held it up."""
        return self._board_s + self._offset_s

    def poll(self) -> None:
        if self.port.failure and not self.locked and self._clock() > self._reopen_at:
            self._reopen_at = self._clock() + 1
            if self.port.reopen():
                self._forget()
        texts = self.port.receive()
        frame = next(filter(None, map(wire.Frame.parse, reversed(texts))), None)
        if frame and len(frame.counts) != len(self._count_rad):
            self._silence = (
                f"{self.port.name} sends {len(frame.counts)} counts, but the rig has "
                f"{len(self._count_rad)} links; give the right file with --rig"
            )
        elif frame:
            self._take(frame, len(texts))

    def step(self) -> None:
        """Once a control period, with a frame in hand: follow the clock, and watch for rest."""
        while len(self._lags) > 1 and self._lags[0][0] < self._clock() - CLOCK_WINDOW_S:
            self._lags.popleft()
        error_s = self._lags[0][1] - self._offset_s
        most_s = CLOCK_DRIFT * PERIOD_S if self.locked else math.inf
        self._offset_s += min(max(error_s, -most_s), most_s)
        self._recent_rad.append(self._raw_rad)
        if self._rest_rad is None and not self.locked and self.is_still():
            self._zero_rad = self._mean_rad()

    def zeroing_problem(self) -> str:
        if not self.is_still():
            return NOT_STILL
        if self._rest_rad is not None:
            moved_rad = np.abs(wrapped(self._mean_rad() - self._rest_rad))
            if moved_rad.max() > SAME_ZERO_RAD:
                return (
                    f"joint{moved_rad.argmax() + 1} rests {moved_rad.max():.2f} rad from where it "
                    "hung before; free it, or check its coupling and counts_per_turn and restart"
                )
        return ""

    def zero(self) -> None:
        """Take the present rest as hanging, and lock."""
        self._zero_rad = self._rest_rad = self._mean_rad()
        self.locked = True

    def is_still(self) -> bool:
        spread_rad = np.maximum(STILL_RAD, 1.5 * np.abs(self._count_rad))
        full = len(self._recent_rad) == STILL_STEPS
        return full and bool((np.ptp(self._recent_rad, axis=0) < spread_rad).all())

    def _mean_rad(self) -> Array:
        """The window makes what is left of a swing cancel out."""
        return np.average(self._recent_rad, axis=0, weights=np.hanning(STILL_STEPS))

    def _take(self, frame: wire.Frame, lines: int) -> None:
        now, raw_rad = self._clock(), self._count_rad * frame.counts
        if last := self.frame:
            passed_s = (frame.time_us - last.time_us) % wire.WRAP / 1e6
            leap_rad = np.abs(raw_rad - self._raw_rad).max()
            early_s = self._board_s + passed_s + self._lags[0][1] - now
            if early_s > EARLIEST_S or leap_rad > FASTEST_RAD_S * passed_s:
                self._odd_frames += 1
                if self._odd_frames > ODD_FRAMES_LIMIT:
                    self._forget()
                return
            self._board_s += passed_s
            self.lost_frames += max((frame.sequence - last.sequence) % wire.WRAP - lines, 0)
        else:
            self._zero_rad, self._offset_s = raw_rad, now
        self.frame, self.came_at_s, self._raw_rad, self._odd_frames = frame, now, raw_rad, 0
        # The least lag of the window stays in front.
        lag_s = now - self._board_s
        while self._lags and self._lags[-1][1] >= lag_s:
            self._lags.pop()
        self._lags.append((now, lag_s))
