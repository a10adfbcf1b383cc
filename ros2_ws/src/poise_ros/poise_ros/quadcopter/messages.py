"""Odometry as MAVROS gives it. This needs no ROS, so that replay can use it."""

from typing import Any

from poise_core.quadcopter.observer import Sensed
from poise_ros.messages import read_motion, write_motion


def read_odometry(message: Any) -> Sensed:
    """The pose is east, north, up, but the twist is in the body frame."""
    return Sensed(*read_motion(message))


def write_odometry(message: Any, sensed: Sensed) -> None:
    write_motion(message, *sensed)
