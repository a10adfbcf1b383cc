"""Batched rotations. Quaternions are (w, x, y, z) and turn body vectors into world vectors."""

import numpy as np

from poise_core.arrays import Array


def quaternion_from_rpy(rpy_rad: Array) -> Array:
    """The attitude Rz(yaw) Ry(pitch) Rx(roll)."""
    cr, cp, cy = np.cos(rpy_rad / 2).T
    sr, sp, sy = np.sin(rpy_rad / 2).T
    return np.array(
        [
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        ]
    ).T


def rpy_from_matrix(world_from_body: Array) -> Array:
    m = world_from_body
    roll = np.arctan2(m[..., 2, 1], m[..., 2, 2])
    pitch = -np.arcsin(np.clip(m[..., 2, 0], -1, 1))
    return np.stack([roll, pitch, np.arctan2(m[..., 1, 0], m[..., 0, 0])], axis=-1)


def _matrix_terms() -> Array:
    """The rotation matrix is linear in the 16 products of a quaternion's parts."""
    terms = np.zeros((4, 4, 3, 3), np.float32)
    terms[0, 0] = np.eye(3)
    for i, axis in enumerate(np.eye(3)):
        terms[0, i + 1] = 2 * np.cross(np.eye(3), axis)
        for j, other in enumerate(np.eye(3)):
            terms[i + 1, j + 1] = 2 * np.outer(axis, other) - (i == j) * np.eye(3)
    return terms.reshape(16, 9)


_MATRIX_TERMS = _matrix_terms()


def matrix_from_quaternion(wxyz: Array) -> Array:
    rows = wxyz.shape[:-1]
    products = (wxyz[..., :, None] * wxyz[..., None, :]).reshape(*rows, 16)
    return (products @ _MATRIX_TERMS).reshape(*rows, 3, 3)


def gravity_in_body(world_from_body: Array) -> Array:
    """The unit vector that points down: (0, 0, -1) when level, at any heading."""
    return -world_from_body[..., 2, :]


def to_body(world_from_body: Array, vector_w: Array) -> Array:
    return np.einsum("...ji,...j->...i", world_from_body, vector_w)


def to_world(world_from_body: Array, vector_b: Array) -> Array:
    return np.einsum("...ij,...j->...i", world_from_body, vector_b)


def wrapped(angle_rad: Array) -> Array:
    """The same angle, between -pi and pi."""
    return angle_rad - 2 * np.pi * np.round(angle_rad / (2 * np.pi))
