"""Stamps and named vectors. A named vector travels as a JointState's names and positions."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from poise_core.arrays import Array
from poise_core.errors import PoiseError
from poise_core.rotation import matrix_from_quaternion, to_body, to_world
from poise_core.safety import State

STEP_NAMES = ("state", "active_steps")


class Step(NamedTuple):
    stamp_ns: int
    state: State
    active_steps: int


def stamp_ns(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def set_stamp(message: Any, nanoseconds: int) -> None:
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(nanoseconds, 1_000_000_000)


def set_xyz(vector: Any, values: Sequence[float] | Array) -> None:
    vector.x, vector.y, vector.z = map(float, values)


def read_step(message: Any) -> Step:
    try:
        state, active_steps = map(int, message.position)
        return Step(stamp_ns(message), State(state), active_steps)
    except (ValueError, OverflowError):
        raise PoiseError("a message is no driver's step") from None


def read_imu(imu: Any) -> tuple[Array, Array]:
    """The attitude as (w, x, y, z) and the gyro, each as one row."""
    q, gyro = imu.orientation, imu.angular_velocity
    return np.array([[q.w, q.x, q.y, q.z]]), np.array([[gyro.x, gyro.y, gyro.z]])


def read_motion(odometry: Any) -> tuple[Array, Array, Array, Array]:
    """One row each: position, attitude as wxyz, velocity in the world, and the body's gyro."""
    pose, twist, q = odometry.pose.pose, odometry.twist.twist, odometry.pose.pose.orientation
    place_m, velocity_b, gyro_b = (
        np.array([[v.x, v.y, v.z]]) for v in (pose.position, twist.linear, twist.angular)
    )
    wxyz = np.array([[q.w, q.x, q.y, q.z]])
    return place_m, wxyz, to_world(matrix_from_quaternion(wxyz), velocity_b), gyro_b


def write_motion(
    odometry: Any, place_m: Array, wxyz: Array, velocity_w: Array, gyro_b: Array
) -> None:
    """From what `read_motion` gives. A message's twist is in the body frame."""
    pose, twist, q = odometry.pose.pose, odometry.twist.twist, odometry.pose.pose.orientation
    q.w, q.x, q.y, q.z = wxyz[0].tolist()
    set_xyz(pose.position, place_m[0])
    set_xyz(twist.linear, to_body(matrix_from_quaternion(wxyz), velocity_w)[0])
    set_xyz(twist.angular, gyro_b[0])


def read_vector(message: Any, names: Sequence[str], field: str = "position") -> Array:
    """The values of `names` as one row, (1, n), in whatever order they arrived."""
    values = np.array(getattr(message, field), ndmin=2)
    found = list(message.name)
    if values.size != len(found):
        raise PoiseError(f"a message has {len(found)} names but {values.size} values of {field}")
    if found == list(names):
        return values
    if missing := [name for name in names if name not in found]:
        raise PoiseError(f"a message lacks {', '.join(missing)}")
    return values[:, [found.index(name) for name in names]]


class VectorPublisher:
    """Fills one message again and again, since making a message costs more than sending it."""

    def __init__(self, publisher: Any, names: Sequence[str]) -> None:
        from sensor_msgs.msg import JointState  # here, so that reading bags needs no ROS

        self._publisher = publisher
        self._message = JointState(name=list(names))

    def publish(self, nanoseconds: int, position: Any, **velocity_and_effort: Any) -> None:
        set_stamp(self._message, nanoseconds)
        for field, values in (("position", position), *velocity_and_effort.items()):
            setattr(self._message, field, array("d", np.asarray(values, np.float64).tobytes()))
        self._publisher.publish(self._message)
