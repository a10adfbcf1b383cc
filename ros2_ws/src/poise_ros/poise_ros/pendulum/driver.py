"""The one node that touches the rig's serial ports."""

import importlib
import math
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import JointState

from poise_core.arrays import Array
from poise_core.errors import InputError
from poise_core.pendulum.controller import TIMING_NAMES
from poise_core.pendulum.estimator import Reading
from poise_core.pendulum.limits import Rail, StuckWatch
from poise_core.pendulum.observer import require_fit
from poise_core.pendulum.rig import DELAY_LIMIT_S, PERIOD_S
from poise_core.rotation import wrapped
from poise_core.safety import State, Timeouts
from poise_ros.driver import Driver
from poise_ros.messages import read_vector
from poise_ros.pendulum.drive import Drive
from poise_ros.pendulum.link import POLL_S, SILENCE_S, Link
from poise_ros.pendulum.stack import EXCITER, RIG_TOLERANCE, parse_rig
from poise_ros.runtime import Runtime
from poise_ros.stack import NodeSpec

PARKING_S = 1.5
SETTLING_S = 0.5  # after the swing-up's planned end, from when the links must be up
FALLEN_RAD = 1.0
DELAY_SLACK_S = 0.005  # so that a delay just under the limit does not end a run
TIMEOUTS = Timeouts(state_s=SILENCE_S, command_s=0.055, starting_s=5, stopping_s=5)


class Terms(NamedTuple):
    """What the driver must know of whatever gives the forces."""

    rough: bool  # the rig file may be far off
    longest_delay_s: float
    up_after_s: float  # from then on, links that are down have fallen
    lag_s: float  # of the force, beyond the measured delay


class DriverNode(Driver):
    """A fault of the ports, the drive or a joint cuts the force at once. Where the readings can
    still be trusted, the cart is first braked and parked, and the fault is latched after that."""

    def __init__(self, runtime: Runtime, spec: NodeSpec) -> None:
        super().__init__(runtime, spec, period_s=PERIOD_S, timeouts=TIMEOUTS, device="the rig")
        rig = self._rig = parse_rig(self.values["rig"])
        rough, self._longest_delay_s, self._up_after_s, self._lag_s = self._terms()
        self._rail, self._stuck = Rail(rig, rough), StuckWatch(rig)
        self.distrusted = False  # since arming, a reading has proved false
        self._joints = self.vector_publisher("joint_states", rig.joint_names)
        self._timings = self.vector_publisher("timing", TIMING_NAMES)
        self._last: Reading | None = None
        self._velocity = np.zeros((1, len(rig.joint_names)))
        self._centre_m = self._speed_m_s = np.zeros(1)
        self._fault_once_parked = ""
        drive = _drive_class(self.values["drive"])(self.values["port"], rig, runtime.clock)
        self._link = Link(rig, drive, self.values["encoder_port"], runtime.clock)
        runtime.every(POLL_S, self._poll)

    def read(self) -> None:
        reading = self._link.read()
        if reading is None or self._link.age_s > SILENCE_S:
            return
        self.state_arrived()
        self._differentiate(reading)
        if self.safety.armed:
            self._check(reading)
        effort = np.r_[reading.force_n, np.zeros(len(self._rig.links))]
        timing = [getattr(reading, name) for name in TIMING_NAMES]
        self._timings.publish(self.stamp_ns, timing)
        self._joints.publish(
            self.stamp_ns, reading.position, velocity=self._velocity, effort=effort
        )

    def write(self) -> None:
        if self.safety.state is State.STARTING:
            self._link.set_force(0.0)
            if self._link.drive.enabled:
                self.safety.started()
        elif self.safety.state is State.STOPPING:
            if (force_n := self._stopping_force_n()) is not None:
                self._link.set_force(force_n)
            else:
                if self._fault_once_parked:
                    self.safety.trip(self._fault_once_parked)
                self.safety.stopped()

    def command(self, message: JointState) -> None:
        force_n = read_vector(message, self._rig.joint_names[:1]).item()
        self._link.answered()
        if self.safety.state is State.ACTIVE and self.active_steps:
            if math.isfinite(force_n):
                self._link.set_force(force_n)
            else:
                self._park("the force is not a number; the rig does not move as its file says")

    def halt(self) -> None:
        self._link.stop()

    def arm_problems(self) -> list[str]:
        return [*self._link.start_problems(), self._delay_problem(90, 0.0)]

    def entered(self, state: State) -> None:
        if state is State.STARTING:
            self._fault_once_parked, self._stuck = "", StuckWatch(self._rig)
            self.distrusted = False
            self._link.start()
        elif state is State.PASSIVE:
            self._link.stop()

    def details(self) -> dict[str, str]:
        link = self._link
        return {
            "delay_ms": f"{1e3 * link.usual_delay_s(50):.1f}",
            "round_trip_ms": f"{1e3 * np.median(link.drive.round_trips_s or [np.nan]):.1f}",
            "corrupt_drive_lines": str(link.drive.corrupt_lines),
            "corrupt_encoder_lines": str(link.encoders.port.corrupt_lines),
            "lost_frames": str(link.encoders.lost_frames),
            "soft_limit_m": f"{self._rail.soft_limit_m:.3f}",
        }

    def close(self) -> None:
        super().close()
        self._link.close()

    def _terms(self) -> Terms:
        if any(node.name == EXCITER for node in self.runtime.stack.nodes):
            return Terms(True, DELAY_LIMIT_S, math.inf, 0.0)
        require_fit(self.runtime.policy, self._rig, RIG_TOLERANCE)
        info = self.runtime.policy.info
        up_after_s = info.trained_on.get("swing_up_s", math.inf)
        return Terms(False, info.delay_s[1], up_after_s, info.trained_on.get("lag_s", 0.0))

    def _stopping_force_n(self) -> float | None:
        """None once the stop is complete."""
        if self.safety.elapsed_s > PARKING_S or not self.active_steps:
            return None
        return self._rail.parking_force_n(self._centre_m, self._speed_m_s).item()

    def _poll(self) -> None:
        self._link.poll()
        if self.safety.armed and (problem := self._link.problem()):
            self.safety.trip(problem)

    def _differentiate(self, reading: Reading) -> None:
        centre_m = self._rail.centre_m(reading.position)
        if self._last and (span_s := (reading.time_s - self._last.time_s).item()) > POLL_S:
            moved = reading.position - self._last.position
            moved[:, 1:] = wrapped(moved[:, 1:])  # zeroing may drop whole turns
            self._velocity, self._speed_m_s = moved / span_s, (centre_m - self._centre_m) / span_s
        self._last, self._centre_m = reading, centre_m

    def _check(self, reading: Reading) -> None:
        position: Array = reading.position[0]
        if joint := self._stuck.stuck(position, reading.force_n.item()):
            causes = (
                "the belt, the motor's power" if joint == "cart" else "its encoder, its bearing"
            )
            self._distrust(f"{joint} does not move under force; check {causes} and its cable")
        tilt_rad = np.abs(wrapped(np.cumsum(position[1:]))).max()
        if self._must_brake():
            self._reach_soft_limit(
                f"soft rail limit: the cart was braked at {position[0]:+.2f} m and "
                f"{self._velocity[0, 0]:+.1f} m/s; check the rig file with `poise identify`"
            )
        elif self.active_steps * PERIOD_S > self._up_after_s + SETTLING_S and tilt_rad > FALLEN_RAD:
            self._park("the pendulum fell; if nothing hit it, check the rig with `poise identify`")
        elif problem := self._delay_problem(50, DELAY_SLACK_S):
            self._park(problem)

    def _must_brake(self) -> bool:
        delay_s = self._link.usual_delay_s(90) + self._lag_s
        return bool(self._rail.must_brake(self._centre_m, self._speed_m_s, delay_s))

    def _reach_soft_limit(self, reason: str) -> None:
        self._park(reason)

    def _distrust(self, fault: str) -> None:
        self.distrusted = True
        self.safety.trip(fault)

    def _park(self, fault: str) -> None:
        if self.safety.state in (State.STARTING, State.ACTIVE):
            self._fault_once_parked = fault
            self.safety.stop(fault)

    def _delay_problem(self, percentile: int, slack_s: float) -> str:
        delay_s = self._link.usual_delay_s(percentile)
        if delay_s <= self._longest_delay_s + slack_s:
            return ""
        return (
            f"the loop's delay is {delay_s * 1e3:.0f} ms, but the policy was trained for up to "
            f"{self._longest_delay_s * 1e3:.0f} ms; set a USB adapter's latency_timer to 1, or "
            "train with a longer conditions.delay_s"
        )


def _drive_class(name: str) -> type[Drive]:
    module, _, kind = name.partition(":")
    try:
        return getattr(importlib.import_module(module), kind)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"drive is {name!r} ({error}); write it as MODULE:CLASS") from None
