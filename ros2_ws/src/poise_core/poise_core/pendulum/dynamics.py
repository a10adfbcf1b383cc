"""The equations of motion, for the plant, the planner, the estimator and identification.

A state is a row: the cart's position, the joint angles, then their rates. Each angle is relative
to the link before; zero is upright, and a positive angle leans the link towards positive travel.
"""

import math
from typing import NamedTuple

import numpy as np

from poise_core.arrays import Array
from poise_core.pendulum.rig import GRAVITY_M_S2, Rig
from poise_core.rotation import wrapped

CART_KEYS = ("mass_kg", "drag_n_s_m", "friction_n")
LINK_KEYS = ("mass_kg", "length_m", "centre_m", "inertia_kg_m2", "damping_n_m_s")
SLIP_M_S = 0.02  # friction reverses over this speed, which keeps the equations smooth
FRICTION = CART_KEYS.index("friction_n")
_NUDGE, _NONE = 1e-8, np.zeros(0, int)
_BLOCK = 900  # rows whose temporaries fit the processor's cache


def parameters(rig: Rig) -> Array:
    """The rig's `CART_KEYS`, then each link's `LINK_KEYS`."""
    links = [getattr(link, key) for link in rig.links for key in LINK_KEYS]
    return np.array([getattr(rig.cart, key) for key in CART_KEYS] + links)


def parameter_keys(rig: Rig) -> Array:
    return np.array(CART_KEYS + LINK_KEYS * len(rig.links))


def parameter_names(rig: Rig) -> list[str]:
    parts = [("cart", CART_KEYS), *((f"links.{i}", LINK_KEYS) for i in range(len(rig.links)))]
    return [f"{part}.{key}" for part, keys in parts for key in keys]


def inertial(rig: Rig) -> Array:
    """Which parameters are the masses, lengths and inertias that shape the motion."""
    shaping = np.isin(parameter_keys(rig), ["mass_kg", "length_m", "centre_m", "inertia_kg_m2"])
    shaping[LINK_KEYS.index("length_m") - len(LINK_KEYS)] = False  # nothing hangs from the tip
    return np.flatnonzero(shaping)


class Model(NamedTuple):
    """The constants of the equations. The last axis has one entry, or one for each state.

    In angles from the vertical, the cart behaves as a link number 0 that stays upright.
    """

    coupling: Array  # [j, k] times cos(angle j - angle k) is the mass matrix
    damping: Array
    friction_n: Array

    @classmethod
    def of(cls, rows: Array) -> "Model":
        """From one row of `parameters`, or many."""
        columns = np.atleast_2d(rows).T.copy()
        links = columns[len(CART_KEYS) :].reshape(-1, len(LINK_KEYS), columns.shape[1])
        cart_kg, drag, friction_n = columns[: len(CART_KEYS)]
        mass, length, centre, inertia, damping = links.swapaxes(0, 1)
        coupling = np.empty((len(links) + 1, len(links) + 1, columns.shape[1]))
        levers = np.vstack([np.ones_like(cart_kg), length])
        beyond_kg = np.zeros_like(cart_kg)
        for i in reversed(range(len(links))):
            moment = mass[i] * centre[i] + beyond_kg * length[i]
            coupling[i + 1, : i + 1] = coupling[: i + 1, i + 1] = levers[: i + 1] * moment
            coupling[i + 1, i + 1] = (
                inertia[i] + mass[i] * centre[i] ** 2 + beyond_kg * length[i] ** 2
            )
            beyond_kg = beyond_kg + mass[i]
        coupling[0, 0] = cart_kg + beyond_kg
        return cls(coupling, np.vstack([drag, damping]), friction_n)

    def take(self, ids: Array | slice) -> "Model":
        return Model(*(part if part.shape[-1] == 1 else part[..., ids] for part in self))


def hanging(links: int) -> Array:
    state = np.zeros(2 * links + 2)
    state[1] = np.pi
    return state


def difference(state: Array, target: Array) -> Array:
    """With each angle taken the short way round."""
    apart = state - target
    angles = apart[..., 1 : apart.shape[-1] // 2]
    angles[:] = wrapped(angles)
    return apart


def swing_period_s(rig: Rig) -> float:
    """The period of the slowest hanging mode, which sets a rig's pace."""
    coupling = Model.of(parameters(rig)).coupling[..., 0]
    stiffness = GRAVITY_M_S2 * np.diag(coupling[0, 1:])
    squares = np.linalg.eigvals(np.linalg.solve(coupling[1:, 1:], stiffness)).real
    return float(2 * np.pi / np.sqrt(squares.min()))


def from_vertical(state: Array) -> Array:
    """The same state with each link's angle and rate taken from the vertical."""
    halves = state.reshape(*state.shape[:-1], 2, state.shape[-1] // 2).copy()
    np.cumsum(halves[..., 1:], axis=-1, out=halves[..., 1:])
    return halves.reshape(state.shape)


def friction_force_n(friction_n: Array, speed_m_s: Array) -> Array:
    return friction_n * np.tanh(speed_m_s / SLIP_M_S)


def advance(
    model: Model, state: Array, force_n: Array, duration_s: Array | float, step_s: float = 0.01
) -> Array:
    """The states after a constant force, by Runge-Kutta steps of at most `step_s`."""
    steps = max(math.ceil(np.max(np.abs(duration_s), initial=0) / step_s - 0.1), 1)
    count, size = state.shape
    h = np.broadcast_to(duration_s, count) / steps
    result = np.ascontiguousarray(from_vertical(state).T)
    with np.errstate(all="ignore"):  # a diverged row reads non-finite
        for first in range(0, count, _BLOCK):
            rows = slice(first, first + _BLOCK)
            part, y, force, dt = model.take(rows), result[:, rows], force_n[rows], h[rows]
            for _ in range(steps):
                k1 = _rates(part, y, force)
                k2 = _rates(part, y + dt / 2 * k1, force)
                k3 = _rates(part, y + dt / 2 * k2, force)
                k4 = _rates(part, y + dt * k3, force)
                y += dt / 6 * (k1 + k4 + 2 * (k2 + k3))
        halves = result.reshape(2, size // 2, count)
        halves[:, 2:] -= halves[:, 1:-1]
    return result.T.copy()


def spans_s(force_times_s: Array, start_s: Array, end_s: Array) -> Array:
    """How long each force of a row acts between two times. The first has always been acting."""
    changes_s = np.clip(force_times_s[:, 1:], start_s[:, None], end_s[:, None])
    return np.diff(np.column_stack([start_s, changes_s, end_s])).clip(0)


def advance_through(
    model: Model, state: Array, forces_n: Array, durations_s: Array, step_s: float
) -> Array:
    """The states after each row's forces in turn."""
    state = state.copy()
    for force_n, span_s in zip(forces_n.T, durations_s.T, strict=True):
        if len(ids := np.flatnonzero(span_s > 1e-7)):
            state[ids] = advance(model.take(ids), state[ids], force_n[ids], span_s[ids], step_s)
    return state


def linearise(
    rows: Array, state: Array, force_n: Array, duration_s: Array | float, varied: Array = _NONE
) -> Array:
    """The derivatives of `advance` by the state, the force, then the `varied` of the parameters."""
    count, size = state.shape
    copies = size + len(varied) + 2
    nudges = _NUDGE * np.eye(copies, copies - 1)
    inputs = (np.column_stack([state, force_n])[:, None] + nudges[:, : size + 1]).reshape(
        -1, size + 1
    )
    if len(varied):
        rows = np.repeat(np.broadcast_to(rows, (count, rows.shape[-1]))[:, None], copies, axis=1)
        rows[:, :, varied] += nudges[:, size + 1 :]
    model = Model.of(rows.reshape(-1, rows.shape[-1]))
    durations_s = np.repeat(np.broadcast_to(duration_s, count), copies)
    ends = advance(model, inputs[:, :-1], inputs[:, -1], durations_s, step_s=0.025)
    ends = ends.reshape(count, copies, size)
    return (ends[:, :-1] - ends[:, -1:]).swapaxes(1, 2) / _NUDGE


def position_between(before: Array, after: Array, duration_s: float, share: Array) -> Array:
    """The positions a `share` of the way from one state to another, by a cubic through both."""
    n, s = before.shape[-1] // 2, share[:, None]
    slopes = (1 - s) * before[..., n:] - s * after[..., n:]
    chord = (after[..., :n] - before[..., :n]) * s * s * (3 - 2 * s)
    return before[..., :n] + chord + duration_s * s * (1 - s) * slopes


def _rates(model: Model, y: Array, force_n: Array) -> Array:
    """Here states are columns, with angles from the vertical."""
    n = len(y) // 2
    speed = y[n:]
    sin, cos, spin = np.sin(y[:n]), np.cos(y[:n]), speed * speed
    sin[0], cos[0], spin[0] = 0.0, 1.0, 0.0
    by_sin, by_cos = model.coupling * sin, model.coupling * cos
    system = np.empty((n, n + 1, y.shape[1]))
    system[:, :n] = cos[:, None] * by_cos + sin[:, None] * by_sin
    load = cos * np.einsum("jkb,kb->jb", by_sin, spin)
    load += sin * (GRAVITY_M_S2 * model.coupling[0] - np.einsum("jkb,kb->jb", by_cos, spin))
    load[0] += force_n - friction_force_n(model.friction_n, speed[0])
    drag = speed.copy()
    drag[2:] -= speed[1:-1]
    drag *= model.damping
    drag[1:-1] -= drag[2:]
    system[:, n] = load - drag
    # Gauss-Jordan across the batch. The mass matrix is positive definite, so it needs no pivots.
    for j in range(n):
        row = system[j, j + 1 :] / system[j, j]
        system[:, j + 1 :] -= system[:, j, None] * row
        system[j, j + 1 :] = row
    return np.concatenate([speed, system[:, n]])
