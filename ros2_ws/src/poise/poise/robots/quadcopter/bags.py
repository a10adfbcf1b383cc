"""The quadcopter's part of `poise replay` and `poise report`."""

from collections.abc import Iterator

import numpy as np

from poise.recording import Recording
from poise.reporting.panels import Panel, Signal, value, while_active
from poise_core.policy import Policy
from poise_core.quadcopter import controller
from poise_core.quadcopter.controller import FLIGHT_NAMES, GOAL_NAMES, PUSH_NAMES
from poise_core.quadcopter.observer import ACTION_NAMES
from poise_core.rotation import matrix_from_quaternion, rpy_from_matrix
from poise_ros.bags.replay import Vector
from poise_ros.bags.steps import Step
from poise_ros.quadcopter.messages import read_odometry
from poise_ros.quadcopter.stack import COMMAND

OUTPUTS = ("push", "action", COMMAND)
TOPICS = (*OUTPUTS, "odom", "flight", "goal")


class Controller:
    def __init__(self, _: Recording, policy: Policy) -> None:
        self._controller = controller.Controller(policy)
        self._names = PUSH_NAMES, policy.info.joint_names, ACTION_NAMES
        self.memory_steps = policy.info.observation.frames

    def step(self, step: Step) -> dict[str, Vector]:
        if not step.has("odom", "flight", "goal"):
            return {}
        flight = step.vector("flight", FLIGHT_NAMES)
        inputs = read_odometry(step["odom"]), flight, step.vector("goal", GOAL_NAMES)
        decision = self._controller.step(step.stamp_ns, step.active_steps, *inputs)
        if step.has("push", COMMAND):
            observer = self._controller.observer
            observer.push_w_m_s2.flat[:] = step.vector("push", PUSH_NAMES)
            observer.remember(
                step.vector(COMMAND, ACTION_NAMES).astype(np.float32), flight[0, -1].item()
            )
        return dict(zip(OUTPUTS, zip(self._names, reversed(decision), strict=True), strict=True))


def panels(_: Recording) -> Iterator[Panel]:
    for title, axis in zip(("East", "North", "Up"), GOAL_NAMES, strict=True):
        goal = {axis: while_active(value("goal", axis))}
        yield Panel("Goal and position", f"{title}, m", {axis: _position_m(axis)}, goal)
    yield Panel("Goal and position", "Speed, m/s", {"speed": _speed_m_s})
    thrust = {"thrust": while_active(value(COMMAND, "thrust"))}
    yield Panel("Commands", "Thrust, 0 to 1", thrust, {"hover": value("flight", "hover_thrust")})
    for index, name in enumerate(("roll", "pitch")):
        wanted = {name: while_active(value(COMMAND, name))}
        yield Panel("Commands", f"{name.title()}, rad", {name: _angle_rad(index)}, wanted)
    push = {axis: while_active(value("push", f"slow_{axis}")) for axis in GOAL_NAMES}
    yield Panel("Commands", "Push of payload, wind and thrust error, m/s²", push)


def _position_m(axis: str) -> Signal:
    return lambda step: float(getattr(step["odom"].pose.pose.position, axis))


def _speed_m_s(step: Step) -> float:
    return float(np.linalg.norm(read_odometry(step["odom"]).velocity_w_m_s))


def _angle_rad(index: int) -> Signal:
    def signal(step: Step) -> float:
        attitude = read_odometry(step["odom"]).attitude_wxyz
        return float(rpy_from_matrix(matrix_from_quaternion(attitude))[0, index])

    return signal
