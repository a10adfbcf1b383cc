"""A plant's state as topics. This needs no ROS, so that replay can use it."""

from typing import Any

import numpy as np

from poise_core.arrays import Array
from poise_core.biped import footsteps
from poise_core.biped.constants import JOINT_NAMES
from poise_core.biped.observer import STYLES
from poise_ros.messages import read_motion, read_vector, write_motion

BEHAVIOR_NAMES = (*footsteps.NAMES, *STYLES)


def read_behavior(message: Any) -> tuple[Array, Array]:
    return read_vector(message, footsteps.NAMES), read_vector(message, STYLES)


def read_state(odometry: Any, joints: Any) -> tuple[Array, Array]:
    """One row each of a plant's position and velocity."""
    place_m, wxyz, velocity_w, gyro_b = read_motion(odometry)
    return (
        np.hstack([place_m, wxyz, read_vector(joints, JOINT_NAMES)]),
        np.hstack([velocity_w, gyro_b, read_vector(joints, JOINT_NAMES, "velocity")]),
    )


def write_odometry(message: Any, position: Array, velocity: Array) -> None:
    """From one row each of a plant's position and velocity."""
    write_motion(message, position[:, :3], position[:, 3:7], velocity[:, :3], velocity[:, 3:6])
