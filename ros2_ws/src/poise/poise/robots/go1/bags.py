"""The Go1's part of `poise replay` and `poise report`."""

import math
from collections.abc import Iterator

import numpy as np

from poise.navigation import bags as navigation
from poise.recording import Recording
from poise.reporting.panels import Panel, Signal, value, while_active
from poise_core.arrays import Array
from poise_core.go1 import controller
from poise_core.go1.behavior import NAMES, Envelope
from poise_core.go1.clock import foot_phases, in_stance
from poise_core.go1.constants import JOINT_NAMES, LEGS, NOMINAL_HEIGHT_M
from poise_core.go1.estimator import BODY_STATE_NAMES, body_state, sensed
from poise_core.go1.kinematics import feet_b
from poise_core.go1.legs import GO1_LEGS
from poise_core.policy import Policy
from poise_ros.bags.replay import Vector
from poise_ros.bags.steps import Step
from poise_ros.messages import read_imu

OUTPUTS = ("body_state", "gait_phase", "action", "joint_command")
TOPICS = (*OUTPUTS, "behavior", "joint_states", "imu", "contacts", "odom", "estimate")
OPTIONAL_TOPICS = navigation.TOPICS
SMOOTHING_S = 1.0  # a whole number of gait cycles at 2, 3 and 4 Hz


class Controller:
    """Each node gets what the recorded one got, so a difference shows where it arises."""

    def __init__(self, recording: Recording, policy: Policy) -> None:
        self._plans = navigation.Plans(recording, GO1_LEGS)
        self._info = policy.info
        self._envelope = Envelope.of(policy.info)
        self._clock, self._policy = controller.GaitClock(), controller.Controller(policy)
        self.memory_steps = policy.info.observation.frames + 1  # a frame holds two actions

    def step(self, step: Step) -> dict[str, Vector]:
        outputs = self._plans.step(step)
        if step.has("imu"):
            outputs["body_state"] = BODY_STATE_NAMES, body_state(*read_imu(step["imu"]))
        if not step.has("behavior"):
            return outputs
        when, behavior = (step.stamp_ns, step.active_steps), step.vector("behavior", NAMES)
        phase = self._clock.step(*when, behavior)
        outputs["gait_phase"] = LEGS, phase
        if not step.has("gait_phase"):
            return outputs
        recorded_phase = step.vector("gait_phase", LEGS)
        phase += np.rint(recorded_phase - phase)  # 0 and 1 are one phase
        if abs(recorded_phase[0, 0] - phase[0, 0]) > 1e-9:
            self._clock.cycle = (recorded_phase - foot_phases(np.zeros(1), behavior))[:, 0] % 1
        if step.has("body_state", "joint_states"):
            joints = (step.vector("joint_states", JOINT_NAMES, f) for f in ("position", "velocity"))
            state = sensed(step.vector("body_state", BODY_STATE_NAMES), *joints)
            # Another policy may have narrower ranges than the one that ran.
            behavior = behavior.clip(self._envelope.low, self._envelope.high)
            decision = self._policy.step(*when, state, behavior, recorded_phase)
            outputs["action"] = self._info.joint_names, decision.action
            outputs["joint_command"] = JOINT_NAMES, decision.targets_rad
            if step.has("action", "joint_command"):
                self._remember_what_was_sent(step, decision.action)
        return outputs

    def _remember_what_was_sent(self, step: Step, replayed: Array) -> None:
        scaling, names = self._info.action, self._info.joint_names
        action = step.vector("action", names)
        if (action == replayed).all():
            return
        targets_rad = step.vector("joint_command", names)
        # A few targets may have been clipped. If most disagree, that policy had another scaling.
        if np.isclose(scaling.command(action), targets_rad).mean() < 0.5:
            action = (targets_rad - scaling.offset) / scaling.scale
        self._policy.observer.last_action = scaling.clipped(action).astype(np.float32)


def panels(_: Recording) -> Iterator[Panel]:
    def tracking(title: str, name: str, measured: Signal) -> Panel:
        lines = {name: measured, "policy's estimate": value("estimate", name)}
        wanted = {name: value("behavior", name)}
        return Panel("Commanded and measured", title, lines, wanted, SMOOTHING_S)

    yield tracking("Forward speed, m/s", "vx", lambda s: s["odom"].twist.twist.linear.x)
    yield tracking("Speed to the left, m/s", "vy", lambda s: s["odom"].twist.twist.linear.y)
    yield tracking("Yaw rate, rad/s", "yaw_rate", value("body_state", "gyro_z"))
    yield tracking("Height offset, m", "body_height", _height_offset_m)
    yield tracking("Pitch, nose down, rad", "pitch", _pitch_rad)
    yield tracking("Stance width, m", "stance_width", _stance_width_m)

    touching = {leg: value("contacts", leg) for leg in LEGS}
    scheduled = {leg: _scheduled(leg) for leg in LEGS}
    yield Panel("Footfalls", "Feet on the ground", touching, scheduled, bars=True)
    gait = {name: value("behavior", name) for name in ("theta1", "theta2", "theta3")}
    yield Panel("Footfalls", "Foot offsets, cycles", commanded=gait)
    friction = {"friction": value("estimate", "friction")}
    yield Panel("Footfalls", "The policy's estimate of friction", friction, {}, SMOOTHING_S)

    for leg in LEGS:
        joints = {name.split("_")[1]: name for name in JOINT_NAMES if name.startswith(leg)}
        angles = {part: value("joint_states", name) for part, name in joints.items()}
        targets = {
            part: while_active(value("joint_command", name)) for part, name in joints.items()
        }
        yield Panel("Joints", f"{leg} angles, rad", angles, targets)
    torques = {leg: _largest_torque_nm(leg) for leg in LEGS}
    yield Panel("Joints", "Largest torque in each leg, N m", torques)


def _height_offset_m(step: Step) -> float:
    return float(step["odom"].pose.pose.position.z - NOMINAL_HEIGHT_M)


def _pitch_rad(step: Step) -> float:
    return math.asin(step.value("body_state", "gravity_x"))


def _stance_width_m(step: Step) -> float:
    left_m = feet_b(step.vector("joint_states", JOINT_NAMES))[0, :, 1]
    return float(left_m @ (0.5, -0.5, 0.5, -0.5))


def _scheduled(leg: str) -> Signal:
    def signal(step: Step) -> float:
        phase = np.array([[step.value("gait_phase", leg)]])
        return float(in_stance(phase, step.vector("behavior", NAMES))[0, 0])

    return while_active(signal)


def _largest_torque_nm(leg: str) -> Signal:
    joints = [name for name in JOINT_NAMES if name.startswith(leg)]
    return lambda step: max(abs(step.value("joint_states", name, "effort")) for name in joints)
