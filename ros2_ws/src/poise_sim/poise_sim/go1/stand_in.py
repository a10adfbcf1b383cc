"""A simulated Go1 behind the original bridge, which holds its last command for ever."""

import math
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from poise_core.arrays import Array
from poise_core.go1 import constants as c
from poise_core.go1 import wire
from poise_core.go1.link import drain
from poise_core.go1.motors import (
    DRAG_NM_S_RAD,
    STIFFNESS_SHARE,
    TORQUE_LIMIT_NM,
    ActuatorNet,
    NetMotors,
)
from poise_core.go1.plant import JOINT_POSITIONS, JOINT_VELOCITIES, Go1Plant
from poise_core.navigation.walker import SCENERY_PERIOD_S, Scenery
from poise_core.navigation.worlds import Layout
from poise_core.plant import GRAVITY_M_S2
from poise_core.rotation import matrix_from_quaternion
from poise_sim.navigation.scene import SCENE_CHANNEL, Scene

TICK_S = 0.002
DELAY_S = 0.02
LYING_POSE_RAD = np.ravel([(0.35 * side, 1.2, -2.69) for side in c.LEFT.tolist()])
LYING_HEIGHT_M = 0.075
COUNTS_PER_N = 25.0
TRUTH_CHANNEL = "poise_sim_truth"
TRUTH_TICKS = 10
# Standard deviations: angles, speeds, torques, attitude, gyro, accelerometer, foot counts.
_NOISE = np.repeat([0.001, 0.1, 0.1, 0.002, 0.02, 0.1, 5.0], [12, 12, 12, 3, 3, 3, 4])
_ROBOT = np.array([0])
_JOINT_MAP, _FOOT_MAP = np.array(wire.JOINT_MAP), np.array(wire.FOOT_MAP)


class Truth(NamedTuple):
    """What only a simulator knows, for pictures and scores. The stack never reads it."""

    position: Array  # x, y, z, wxyz, joint angles
    velocity_b_m_s: Array
    foot_force_n: Array

    def encode(self) -> bytes:
        return np.concatenate(self).astype("<f8").tobytes()

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        return cls(*np.split(np.frombuffer(payload, "<f8"), [19, 22]))


class StandIn:
    """Starts lying down and limp. `plant` holds one robot and has a timestep of `TICK_S`."""

    def __init__(
        self,
        plant: Go1Plant,
        link: Any,
        delay_s: float = DELAY_S,
        actuator: ActuatorNet | None = None,
        seed: int = 0,
        world: tuple[Scenery, Layout] | None = None,
    ) -> None:
        self.plant = plant
        self.link = link
        self.command = wire.Command()  # the one that the motors follow
        self.sticks = wire.Sticks()
        self.strength = np.ones(12)  # takes effect with the next command
        self._random = np.random.default_rng(seed)
        self._net = NetMotors(actuator, 1, TICK_S) if actuator else None
        self._delay_ticks = round(delay_s / TICK_S)
        self._pending: deque[tuple[int, wire.Command]] = deque()
        self._ticks = 0
        self._scenery = world[0] if world else None
        self._layouts = world[1:] if world else ()
        self._velocity_w_m_s = np.zeros(3)
        self.place(LYING_HEIGHT_M, LYING_POSE_RAD)
        self._follow(self.command)
        link.subscribe(wire.COMMAND.name, self._receive).set_queue_capacity(0)

    def place(self, height_m: float, pose_rad: Array, wxyz: Any = (1, 0, 0, 0)) -> None:
        position = np.array([[0, 0, height_m, *wxyz, *pose_rad]])
        self.plant.reset(_ROBOT, position, np.zeros((1, 18)))
        self._placed_at = self._ticks
        if self._scenery:
            self._scenery.show(_ROBOT, self._layouts)

    def step(self) -> None:
        """Take in commands and advance by one tick."""
        drain(self.link)
        while self._pending and self._pending[0][0] <= self._ticks:
            self._follow(self._pending.popleft()[1])
        drive_nm = self._drive_nm
        self._velocity_w_m_s = self.plant.velocity[0, :3].copy()
        if self._net:
            error_rad = self.plant.position[:, JOINT_POSITIONS] - self._targets_rad
            net_nm = self._net.torque_nm(error_rad, self.plant.velocity[:, JOINT_VELOCITIES])
            drive_nm = self.strength * net_nm if self._by_net else drive_nm
        self.plant.step(drive_nm.reshape(1, 1, 12))
        self._ticks += 1
        if self._scenery and self._ticks % TRUTH_TICKS == 0:
            time_s = TICK_S * (self._ticks - self._placed_at)
            scene = Scene(time_s, self.plant.position[0, :3], self._scenery.ball_xy[0])
            self.link.publish(SCENE_CHANNEL, scene.encode())
            if self._ticks % round(SCENERY_PERIOD_S / TICK_S) == 0:
                self._scenery.follow()

    def measure(self) -> tuple[wire.Legs, wire.Body]:
        position, velocity = self.plant.position[0], self.plant.velocity[0]
        w, x, y, z = wxyz = position[3:7].tolist()
        rpy = (
            math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
            math.asin(min(max(2 * (w * y - z * x), -1), 1)),
            math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
        )
        force_w = (velocity[:3] - self._velocity_w_m_s) / TICK_S + (0, 0, GRAVITY_M_S2)
        drag_nm = self.strength * DRAG_NM_S_RAD * velocity[JOINT_VELOCITIES]  # as a Go1 reports it
        exact = (
            position[JOINT_POSITIONS][_JOINT_MAP],
            velocity[JOINT_VELOCITIES][_JOINT_MAP],
            (self.plant.torque_nm[0] - drag_nm)[_JOINT_MAP],
            rpy,
            velocity[3:6],
            force_w @ matrix_from_quaternion(position[3:7]),
            COUNTS_PER_N * self.plant.foot_force_n[0, _FOOT_MAP],
        )
        v = (np.concatenate(exact) + _NOISE * self._random.standard_normal(len(_NOISE))).tolist()
        return (
            wire.Legs(q=v[:12], qd=v[12:24], tau_est=v[24:36]),
            wire.Body(
                rpy=v[36:39], omegaBody=v[39:42], quat=wxyz, aBody=v[42:45], contact_estimate=v[45:]
            ),
        )

    def publish(self) -> None:
        legs, body = self.measure()
        self.link.publish(wire.BODY.name, wire.BODY.encode(body))
        self.link.publish(wire.LEGS.name, wire.LEGS.encode(legs))
        self.link.publish(wire.STICKS.name, wire.STICKS.encode(self.sticks))
        if self._ticks % TRUTH_TICKS == 0:
            self.link.publish(TRUTH_CHANNEL, self.truth().encode())

    def truth(self) -> Truth:
        position = self.plant.position[0].copy()
        velocity_b_m_s = self.plant.velocity[0, :3] @ matrix_from_quaternion(position[3:7])
        return Truth(position, velocity_b_m_s, self.plant.foot_force_n[0].copy())

    def _receive(self, _channel: str, payload: bytes) -> None:
        with suppress(wire.WireError):
            self._pending.append((self._ticks + self._delay_ticks, wire.COMMAND.decode(payload)))

    def _follow(self, command: wire.Command) -> None:
        self.command = command
        targets_rad, speeds_rad_s, torques_nm, kp, kd = np.array(command[:5])[:, _JOINT_MAP]
        self._targets_rad = np.clip(targets_rad, c.TARGET_LOW_RAD, c.TARGET_HIGH_RAD)
        # A network knows only the gains of the log that it was fitted to.
        fitted = (kp == c.KP_NM_RAD).all() and (kd == c.KD_NM_S_RAD).all()
        self._by_net = bool(self._net and fitted)
        servo = self.strength * (not self._by_net)
        kp, kd = servo * STIFFNESS_SHARE * kp, servo * kd
        self._drive_nm = kp * self._targets_rad + kd * speeds_rad_s + self.strength * torques_nm
        limit_nm = c.JOINT_EFFORT_NM if self._by_net else TORQUE_LIMIT_NM
        self.plant.set_servos(_ROBOT, kp, kd, limit_nm)
