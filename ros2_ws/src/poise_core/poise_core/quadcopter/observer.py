"""The signals that a quadcopter policy may observe, and the way from its actions to setpoints.

Vectors are given in the heading frame, which is level with x along the held heading, so a policy
cannot tell which way the vehicle faces. Inside, arrays hold one row per axis, which NumPy runs
several times faster than one row per robot.
"""

import math
from typing import NamedTuple

import numpy as np

from poise_core.arrays import Array
from poise_core.observation import History
from poise_core.plant import GRAVITY_M_S2
from poise_core.policy import Policy
from poise_core.policy_info import ActionScaling, PolicyInfo

PERIOD_S = 1 / 30  # the slowest odometry that a policy is trained for
ACTION_NAMES = ("thrust", "roll", "pitch")
# Thrust is a multiple of the hover thrust. Roll and pitch are the parts of one tilt, in radians.
ACTION = ActionScaling(offset=(1.0, 0.0, 0.0), scale=(1.0, 0.6, 0.6), clip=1.0)
SIGNAL_SIZES = {
    "goal": 3,  # from the vehicle, no longer than GOAL_REACH_M across and up
    "velocity": 3,
    "drift": 3,  # the velocity less the one that would lead to the goal
    "lean": 3,  # the body's up axis less the world's
    "gyro": 3,
    "last_command": 3,  # the change of acceleration that it asks for, in g
    "push_fast": 3,  # the acceleration that the commands do not explain: payload, wind, error
    "push_slow": 3,
}
GOAL_REACH_M = 1.5
GOAL_GAIN_1_S = 1.0
PUSH_LAGS_S = (0.15, 0.6)
LIFT_SLOPE = 1.3  # in g per hover thrust: 1 where force is linear in the command, 2 where speed is
LEAST_THRUST = 0.2  # of the hover thrust; with less, the autopilot has no room to steer


class Sensed(NamedTuple):
    """Odometry, one row per robot. The world is east, north, up."""

    position_w_m: Array
    attitude_wxyz: Array
    velocity_w_m_s: Array
    gyro_b_rad_s: Array


def require_quadcopter(policy: Policy) -> None:
    policy.require("quadcopter", PERIOD_S, ACTION_NAMES, SIGNAL_SIZES)


def lean_of(attitude_wxyz: Array) -> Array:
    """The body's up axis less the world's, (3, count): zero when level."""
    w, x, y, z = attitude_wxyz.T
    return 2 * np.array([x * z + w * y, y * z - w * x, -(x * x + y * y)])


def tilt_rad(attitude_wxyz: Array) -> Array:
    return np.arccos(np.clip(1 + lean_of(attitude_wxyz)[2], -1, 1))


def setpoint(command: Array, heading_rad: float) -> Array:
    """Rows of thrust, roll and pitch as rows of thrust and attitude, wxyz."""
    thrust, roll, pitch = command.T
    half_rad = 0.5 * np.sqrt(roll * roll + pitch * pitch) + 1e-9
    w, share = np.cos(half_rad), 0.5 * np.sin(half_rad) / half_rad
    c, s = math.cos(heading_rad / 2), math.sin(heading_rad / 2)
    x, y = (c * roll - s * pitch) * share, (s * roll + c * pitch) * share
    return np.array([thrust, c * w, x, y, s * w]).T


class Observer:
    """A policy's memory for `count` robots. Each step calls `observe`, then `command`."""

    def __init__(self, info: PolicyInfo, count: int = 1) -> None:
        self._action = info.action
        self._history = History(info.observation, count)
        self._order = [info.joint_names.index(name) for name in ACTION_NAMES]
        self._offset = np.array(info.action.offset, np.float32)[self._order, None]
        self._scale = np.array(info.action.scale, np.float32)[self._order, None]
        self.push_w_m_s2 = np.zeros((len(PUSH_LAGS_S), 3, count), np.float32)
        self._last_command = np.zeros((3, count), np.float32)
        self._velocity_w: Array | None = None

    def reset(self) -> None:
        self._history.clear()
        self.push_w_m_s2[:] = self._last_command[:] = 0
        self._velocity_w = None

    def observe(
        self, sensed: Sensed, goal_w_m: Array, heading_rad: float, elapsed_s: float
    ) -> Array:
        """The network's input, valid until the next call, which came `elapsed_s` after the last."""
        velocity_w = np.array(sensed.velocity_w_m_s.T, np.float32)
        lean_w = lean_of(sensed.attitude_wxyz)
        if self._velocity_w is not None:
            self._estimate_push(velocity_w - self._velocity_w, lean_w, elapsed_s)
        self._velocity_w = velocity_w

        goal_w = (goal_w_m - sensed.position_w_m).T
        across_m = np.sqrt(goal_w[0] * goal_w[0] + goal_w[1] * goal_w[1])
        goal_w[:2] *= GOAL_REACH_M / np.maximum(across_m, GOAL_REACH_M)
        goal_w[2] = np.minimum(np.maximum(goal_w[2], -GOAL_REACH_M), GOAL_REACH_M)

        c, s = math.cos(heading_rad), math.sin(heading_rad)
        turn = np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]], np.float32)
        goal, velocity, lean, fast, slow = turn @ np.array(
            [goal_w, velocity_w, lean_w, *self.push_w_m_s2], np.float32
        )
        return self._history.push(
            {
                "goal": goal.T,
                "velocity": velocity.T,
                "drift": (velocity - GOAL_GAIN_1_S * goal).T,
                "lean": lean.T,
                "gyro": sensed.gyro_b_rad_s,
                "last_command": self._last_command.T,
                "push_fast": fast.T,
                "push_slow": slow.T,
            }
        )

    def command(self, action: Array, hover_thrust: Array | float) -> Array:
        """Remember the action, and give its rows of thrust from 0 to 1, roll and pitch."""
        action = action.T[self._order]
        # The tilt is limited as a whole, so that no direction is special.
        tilt = np.sqrt(action[1] * action[1] + action[2] * action[2])
        action[1:] *= self._action.clip / np.maximum(tilt, self._action.clip)
        action[0] = np.minimum(np.maximum(action[0], -self._action.clip), self._action.clip)
        command = self._offset + self._scale * action
        command[0] = np.minimum(np.maximum(command[0], LEAST_THRUST) * hover_thrust, 1)
        self.remember(command.T, hover_thrust)
        return command.T

    def remember(self, command: Array, hover_thrust: Array | float) -> None:
        last, (thrust, roll, pitch) = self._last_command, command.T
        last[0], last[1], last[2] = pitch, -roll, thrust / hover_thrust - 1

    def _estimate_push(self, change_w_m_s: Array, lean_w: Array, elapsed_s: float) -> None:
        """Low-pass the measured acceleration less the one that the last thrust should give."""
        lift_m_s2 = GRAVITY_M_S2 * np.maximum(1 + LIFT_SLOPE * self._last_command[2], 0)
        # What leans is the lift as it really is, which the slow push has measured.
        leaning_m_s2 = np.maximum(lift_m_s2 + self.push_w_m_s2[-1, 2], 0)
        unexplained = change_w_m_s / elapsed_s - leaning_m_s2 * lean_w
        unexplained[2] -= lift_m_s2 - GRAVITY_M_S2
        for push, lag_s in zip(self.push_w_m_s2, PUSH_LAGS_S, strict=True):
            push += -math.expm1(-elapsed_s / lag_s) * (unexplained - push)
