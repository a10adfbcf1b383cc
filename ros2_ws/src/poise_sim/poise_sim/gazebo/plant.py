"""The part of a Gazebo plant that is the same for every robot."""

import json
import math
import os
from collections.abc import Callable, Iterable

import numpy as np

from poise_core.arrays import Array
from poise_core.errors import InputError, PoiseError
from poise_core.plant import GRAVITY_M_S2
from poise_sim.compiled import compiled
from poise_sim.description import Robot
from poise_sim.gazebo.channel import Channel, Kind
from poise_sim.sdf import Place, state_joints, to_sdf, world_sdf

MOST_COPIES = 16_384
# Copies stand apart, and the 16 of any four by four square cannot touch even if they meet.
_SPACING_M = 50.0
_DIVERGED = 1e5

# Starts the worlds for this many copies, which are shared out evenly among them.
Connect = Callable[[int], list[Channel]]


class GazeboPlant:
    """`step` takes a force for every degree of freedom and timestep, (count, substeps, freedoms).

    They are in the order and frames of `velocity`. Only a floating base's and those of
    joints with a motor are applied. Gazebo starts at the first reset.
    """

    def __init__(
        self,
        robot: Robot,
        count: int,
        timestep_s: float,
        connect: Connect,
        terrain: Iterable[Array] = (),
        gravity_m_s2: float = GRAVITY_M_S2,
    ) -> None:
        if count > MOST_COPIES:
            raise InputError(f"{count} robots are too many for Gazebo; use at most {MOST_COPIES}")
        self.count, self.timestep_s, self._gravity_m_s2 = count, timestep_s, gravity_m_s2
        self._robot, self._connect, self._terrain = robot, connect, list(terrain)
        efforts = [joint.effort for joint in robot.joints if joint.kind != "fixed"]
        limits = [math.inf] * 6 * robot.floating + efforts
        self.position = np.zeros((count, len(limits) + robot.floating))
        self.position[:, 3:4] = robot.floating
        self.velocity, self.applied = np.zeros((2, count, len(limits)))
        self._motors = np.zeros((4, count, len(limits)))
        self._motors[2] = limits
        self._bodies = [(robot, 1.0)] * count
        self._worlds: list[tuple[Channel, slice, list[Place]]] = []
        self._changed = self._new_motors = True
        self._new_body, self._new_state = np.ones((2, count), bool)
        self._lost = np.zeros(count, bool)

    def reset(self, ids: Array, position: Array, velocity: Array) -> None:
        if not self._worlds:
            self._start()
        self.position[ids], self.velocity[ids] = position, velocity
        self._new_state[ids], self._lost[ids], self._changed = True, False, True

    def set_motors(self, ids: Array, columns: slice, *law: Array | float) -> None:
        """`law` is stiffness, damping, limit and drag, as `World` applies them."""
        for values, new in zip(self._motors, law, strict=True):
            values[ids, columns] = new
        self._changed = self._new_motors = True

    def set_body(self, copy: int, robot: Robot, friction: float = 1.0) -> None:
        """Other numbers for the same joints. It costs as much as some fifty timesteps."""
        if self._bodies[copy] != (robot, friction):
            self._bodies[copy] = robot, friction
            self._changed = self._new_body[copy] = True

    def step(self, command: Array) -> None:
        if not self._worlds:
            self._start()
        # A quadcopter comes here every tick, so the usual path makes few calls.
        sound = _is_sound(command, self.velocity)
        self._advance(command if sound else self._spare_gazebo(command))
        if not sound:
            self.position[self._lost] = self.velocity[self._lost] = np.nan

    def _spare_gazebo(self, command: Array) -> Array:
        """Set aside the copies that have diverged, which would abort the collision checker."""
        size = np.abs(command).max(axis=(1, 2)) + np.abs(self.velocity).max(axis=1)
        self._lost |= ~(size < _DIVERGED)
        self._park(self._lost)
        return np.where(self._lost[:, None, None], 0.0, command)

    def _park(self, ids: Array | slice) -> None:
        self.position[ids] = self.velocity[ids] = 0
        self.position[ids, 2:4] = self._robot.floating  # level, and clear of the ground
        self._changed = self._new_state[ids] = True

    def _start(self) -> None:
        robot, channels = self._robot, self._connect(self.count)
        joints = state_joints(robot)
        idle = {joint.name for joint in robot.joints if not joint.effort}
        # Serving a window slows every timestep, and one can attach only on this host.
        display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
        ends = np.linspace(0, self.count, len(channels) + 1).round().astype(int).tolist()
        for channel, start, end in zip(channels, ends, ends[1:], strict=False):
            places = _places(end - start, visible=self.count == 1 and display)
            world = {
                "name": robot.name,
                "sdf": world_sdf(robot, self.timestep_s, self._gravity_m_s2, places, self._terrain),
                "count": len(places),
                "joints": joints,
                "driven": [name for name, _ in joints if name not in idle],
            }
            opening = {"timestep_s": self.timestep_s, "visible": places[0].visible, "world": world}
            self._worlds.append((channel, slice(start, end), places))
            _send(channel, Kind.OPEN, json.dumps(opening).encode())
        # One step loads models and compiled loops, so that a stand-in is not late with its first.
        self._park(slice(None))
        GazeboPlant.step(self, np.zeros((self.count, 1, self.velocity.shape[1])))
        self._park(slice(None))

    def _advance(self, command: Array) -> None:
        if self._changed:
            self._send_changes()
        for channel, rows, _ in self._worlds:
            _send(channel, Kind.STEP, command[rows].astype(float, copy=False).tobytes())
        for channel, rows, _ in self._worlds:
            _unpack(_receive(channel), rows.start, self.position, self.velocity, self.applied)

    def _send_changes(self) -> None:
        for channel, rows, places in self._worlds:
            if self._new_motors:
                _send(channel, Kind.MOTORS, self._motors[:, rows].tobytes())
            if copies := np.flatnonzero(self._new_body[rows]).tolist():
                bodies = self._bodies[rows]
                models = [(i, to_sdf(bodies[i][0], places[i], bodies[i][1])) for i in copies]
                _send(channel, Kind.MODELS, json.dumps(models).encode())
            if len(ids := np.flatnonzero(self._new_state[rows])):
                position = self.position[rows][ids]
                if self._robot.floating:
                    turn = _rotation_vector(position[:, 3:7])
                    position = np.hstack([position[:, :3], turn, position[:, 7:]])
                states = np.column_stack([ids, position, self.velocity[rows][ids]])
                _send(channel, Kind.RESET, states.tobytes())
        self._changed = self._new_motors = self._new_body[:] = self._new_state[:] = False


def _places(count: int, visible: bool) -> list[Place]:
    cells = (divmod(copy, math.ceil(math.sqrt(count))) for copy in range(count))
    return [
        Place((_SPACING_M * x, _SPACING_M * y, 0.0), 1 << (4 * (x % 4) + y % 4), visible)
        for x, y in cells
    ]


def _send(channel: Channel, kind: Kind, payload: bytes) -> None:
    try:
        channel.send(kind, payload)
    except ConnectionError:
        _receive(channel)  # raises, with the world's last words


def _receive(channel: Channel) -> Array:
    try:
        kind, payload = channel.receive()
    except ConnectionError:
        raise PoiseError("the Gazebo node ended; its own message, if any, is above") from None
    if kind == Kind.FAILURE:
        raise PoiseError(payload.decode())
    return np.frombuffer(payload)


@compiled
def _is_sound(command: Array, velocity: Array) -> bool:
    return (command * command).sum() + (velocity * velocity).sum() < _DIVERGED**2


@compiled
def _unpack(flat: Array, first: int, position: Array, velocity: Array, applied: Array) -> None:
    """A world's state into the rows from `first`. A rotation vector becomes a quaternion."""
    freedoms = velocity.shape[1]
    floating, state = position.shape[1] - freedoms, flat.reshape(3, -1, freedoms)
    for copy in range(state.shape[1]):
        row, place = first + copy, state[0, copy]
        for i in range(freedoms):
            position[row, i + floating * (i >= 3)] = place[i]
            velocity[row, i], applied[row, i] = state[1, copy, i], state[2, copy, i]
        if floating:
            angle_rad = math.sqrt(place[3] ** 2 + place[4] ** 2 + place[5] ** 2 + 1e-300)
            position[row, 3] = math.cos(angle_rad / 2)
            for i in range(4, 7):
                position[row, i] *= math.sin(angle_rad / 2) / angle_rad


def _rotation_vector(wxyz: Array) -> Array:
    sine = np.linalg.norm(wxyz[:, 1:], axis=1, keepdims=True) + 1e-300
    return 2 * np.arctan2(sine, wxyz[:, :1]) / sine * wxyz[:, 1:]
