"""Go1s as a controller meets them: varied bodies and ground, late motors and noisy sensors."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from poise_core.arrays import Array, Mask
from poise_core.go1 import constants as c
from poise_core.go1.kinematics import feet_b
from poise_core.go1.motors import STIFFNESS_SHARE, TORQUE_LIMIT_NM, ActuatorNet, NetMotors
from poise_core.go1.observer import Sensed
from poise_core.go1.plant import JOINT_POSITIONS, JOINT_VELOCITIES, Go1Plant, Physics
from poise_core.plant import GRAVITY_M_S2
from poise_core.policy_info import Gains
from poise_core.rotation import (
    gravity_in_body,
    matrix_from_quaternion,
    quaternion_from_rpy,
    to_body,
    to_world,
)
from poise_core.settings import Settings, Span, span_within

FALL_TILT_RAD = 1.0
CONTACT_N = 1.0
WTW_GAINS = Gains(kp=c.KP_NM_RAD, kd=c.KD_NM_S_RAD)
# Half-widths of uniform noise, in the order of `Sensed`. All but the gyro's are Walk These Ways'.
_NOISE = np.repeat(np.array([0.05, 0.2, 0.01, 1.5], np.float32), [3, 3, 12, 12])

MakePlant = Callable[..., Go1Plant]  # from count, timestep and perhaps `terrain`


class Conditions(Settings):
    """Each robot draws its own values for each episode."""

    payload_kg: Annotated[Span, span_within(-4, 20)] = (-1.0, 3.0)
    friction: Annotated[Span, span_within(0.01, 5)] = (0.4, 1.5)
    contact_damping: Annotated[Span, span_within(0.1, 2)] = (0.4, 1.0)
    contact_hardness: Annotated[Span, span_within(1, 100)] = Field(
        default=(1.0, 1.0), description="log-uniform; above 1, feet sink in and creep less"
    )
    motor_strength: Annotated[Span, span_within(0.1, 3)] = (0.9, 1.1)
    gain_scale: Annotated[Span, span_within(0.1, 3)] = (0.9, 1.1)
    damping_scale: Annotated[Span, span_within(0, 3)] = Field(
        default=(1.0, 1.0), description="of kd alone"
    )
    joint_offset_rad: float = Field(default=0.02, ge=0, le=0.5)
    gravity_offset_m_s2: float = Field(default=1.0, ge=0, le=5, description="along each axis")
    delay_s: Annotated[Span, span_within(0, 0.2)] = Field(
        default=(0.0, 0.04), description="triangular"
    )
    sensor_noise: float = Field(default=1.0, ge=0, le=10, description="scales the usual noise")
    substeps: int = Field(default=4, ge=2, le=40, description="physics steps in a control period")
    actuator: Path | None = Field(
        default=None, description="an actuator network to use as the motors"
    )


@dataclass(frozen=True)
class Body:
    """The true state. `_h` marks the heading frame: the world turned by the robot's yaw."""

    world_from_body: Array
    height_m: Array
    pitch_rad: Array
    velocity_b: Array
    speeds_h: Array  # vx, vy and yaw rate, as they are commanded
    climb_m_s: Array
    gyro_b: Array
    joint_rad: Array
    joint_rad_s: Array
    torque_nm: Array
    feet_h: Array  # (count, 4, 3): x and y from the base, z the sole's height above the ground
    feet_xy_w: Array
    foot_force_n: Array
    contact: Mask
    fallen: Mask

    @property
    def width_m(self) -> Array:
        return self.feet_h[..., 1] @ c.LEFT / 2

    @property
    def knee_heights_m(self) -> Array:
        knees_b = feet_b(self.joint_rad, calf_m=0)
        return np.einsum("nij,nj->ni", knees_b, self.world_from_body[:, 2]) + self.height_m[:, None]


class World:
    def __init__(
        self,
        make_plant: MakePlant,
        count: int,
        conditions: Conditions,
        rng: np.random.Generator,
        gains: Gains = WTW_GAINS,
    ) -> None:
        self._make_plant = make_plant
        self._net = ActuatorNet.load(conditions.actuator) if conditions.actuator else None
        self.count, self.conditions, self._rng, self._gains = count, conditions, rng, gains
        self.friction, self.payload_kg, self.strength, self.gain_scale = np.ones((4, count), "f4")
        self._delay_substeps = np.zeros(count, int)
        self.down_w = np.zeros((count, 3), np.float32)
        self.diverged = 0
        self._offset_rad = np.zeros((count, 12), np.float32)
        # Targets of this control step and of those before it, newest first.
        depth = 2 + int(conditions.delay_s[1] / c.PERIOD_S)
        self._targets_rad = np.zeros((count, depth, 12))
        self._rows = np.arange(count)[:, None]
        self.rebuild(conditions.substeps)

    def rebuild(self, substeps: int) -> None:
        """Start again on a new plant with this many physics steps in a control period."""
        self.substeps, self._timestep_s = substeps, c.PERIOD_S / substeps
        self._net_motors = self._net and NetMotors(self._net, self.count, self._timestep_s)
        self.plant = self._make_plant(self.count, self._timestep_s)
        self.reset(np.arange(self.count))

    @property
    def delay_s(self) -> Array:
        return np.float32(self._timestep_s) * self._delay_substeps.astype(np.float32)

    def reset(self, ids: Array, again: Mask | None = None) -> None:
        """Stand robots near the default pose at any heading, in new conditions unless `again`."""
        rng, n = self._rng, len(ids)
        if len(anew := ids if again is None else ids[~again]):
            self._draw_conditions(anew)
        joint_rad = c.DEFAULT_POSE_RAD + rng.uniform(-0.15, 0.15, (n, 12))
        height_m = c.FOOT_RADIUS_M - feet_b(joint_rad)[..., 2].min(axis=1)
        base = np.column_stack([np.zeros((n, 2)), height_m + rng.uniform(0, 0.01, n)])
        attitude = quaternion_from_rpy(rng.uniform(-1, 1, (n, 3)) * (0.03, 0.03, np.pi))
        velocity = np.pad(rng.uniform(-0.2, 0.2, (n, 6)), ((0, 0), (0, 12)))
        self.plant.reset(ids, np.hstack([base, attitude, joint_rad]), velocity)
        self._targets_rad[ids] = joint_rad[:, None]
        if self._net_motors:
            self._net_motors.clear(ids)

    def step(self, target_rad: Array) -> None:
        """One control period. A robot that diverges is counted and laid down as fallen."""
        self._targets_rad[:, 1:] = self._targets_rad[:, :-1]
        self._targets_rad[:, 0] = target_rad - self._offset_rad
        substeps = self.substeps
        age = (self._delay_substeps[:, None] + np.arange(substeps)[::-1]) // substeps
        felt_rad = self._targets_rad[self._rows, age]
        if self._net_motors:
            for substep in range(substeps):
                self._step_net(self._net_motors, felt_rad[:, substep])
        else:
            felt_rad *= self._kp()[:, None, None]
            self.plant.step(felt_rad)
        size = np.abs(self.plant.position).sum(axis=1) + np.abs(self.plant.velocity).sum(axis=1)
        if len(lost := np.flatnonzero(~(size < 1e5))):
            self.diverged += len(lost)
            upside_down = np.r_[0, 0, 0.1, 0, 1, 0, 0, c.DEFAULT_POSE_RAD]
            self.plant.reset(lost, np.tile(upside_down, (len(lost), 1)), np.zeros((len(lost), 18)))

    def measure(self) -> Body:
        position, velocity = self.plant.position.astype("f4"), self.plant.velocity.astype("f4")
        rotation = matrix_from_quaternion(position[:, 3:7])
        yaw_rad = np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])
        cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
        joint_rad, gyro_b = position[:, JOINT_POSITIONS].copy(), velocity[:, 3:6]
        feet = feet_b(joint_rad) @ rotation.transpose(0, 2, 1)
        x, y = feet[..., 0], feet[..., 1]
        sole_m = feet[..., 2] + (position[:, 2, None] - c.FOOT_RADIUS_M)
        vx, vy = velocity[:, 0], velocity[:, 1]
        yaw_rate = to_world(rotation, gyro_b)[:, 2]
        speeds_h = np.stack([cos * vx + sin * vy, cos * vy - sin * vx, yaw_rate], axis=1)
        cos, sin = cos[:, None], sin[:, None]
        force_n = _finite(self.plant.foot_force_n)
        return Body(
            world_from_body=rotation,
            height_m=position[:, 2],
            pitch_rad=-np.arcsin(np.clip(rotation[:, 2, 0], -1, 1)),
            velocity_b=to_body(rotation, velocity[:, :3]),
            speeds_h=speeds_h,
            climb_m_s=velocity[:, 2],
            gyro_b=gyro_b,
            joint_rad=joint_rad,
            joint_rad_s=velocity[:, JOINT_VELOCITIES].copy(),
            torque_nm=_finite(self.plant.torque_nm),
            feet_h=np.stack([cos * x + sin * y, cos * y - sin * x, sole_m], axis=-1),
            feet_xy_w=np.hstack([x + position[:, :1], y + position[:, 1:2]]),
            foot_force_n=force_n,
            contact=force_n > CONTACT_N,
            fallen=self.plant.trunk_touches
            | (gravity_in_body(rotation)[:, 2] > -np.cos(FALL_TILT_RAD)),
        )

    def sense(self, body: Body) -> Sensed:
        values = self._rng.random((self.count, len(_NOISE)), np.float32)
        values -= 0.5
        values *= 2 * self.conditions.sensor_noise * _NOISE
        return Sensed(
            values[:, :3] + to_body(body.world_from_body, self.down_w),
            values[:, 3:6] + body.gyro_b,
            values[:, 6:18] + body.joint_rad + self._offset_rad,
            values[:, 18:] + body.joint_rad_s,
        )

    def _kp(self, ids: Array | slice = slice(None)) -> Array:
        return STIFFNESS_SHARE * self._gains.kp * self.strength[ids] * self.gain_scale[ids]

    def _step_net(self, motors: NetMotors, target_rad: Array) -> None:
        error_rad = self.plant.position[:, JOINT_POSITIONS] - target_rad
        torque_nm = motors.torque_nm(
            self.gain_scale[:, None] * error_rad, self.plant.velocity[:, JOINT_VELOCITIES]
        )
        self.plant.step((self.strength[:, None] * torque_nm)[:, None].astype(float))

    def _draw_conditions(self, ids: Array) -> None:
        rng, n, given = self._rng, len(ids), self.conditions
        self.payload_kg[ids] = rng.uniform(*given.payload_kg, n)
        self.friction[ids] = rng.uniform(*given.friction, n)
        self.strength[ids] = rng.uniform(*given.motor_strength, n)
        self.gain_scale[ids] = rng.uniform(*given.gain_scale, n)
        self._offset_rad[ids] = given.joint_offset_rad * rng.uniform(-1, 1, (n, 12))
        delay_s = rng.uniform(*given.delay_s, (2, n)).mean(axis=0)
        self._delay_substeps[ids] = np.rint(delay_s / self._timestep_s)
        gravity = given.gravity_offset_m_s2 * rng.uniform(-1, 1, (n, 3)) - (0, 0, GRAVITY_M_S2)
        self.down_w[ids] = gravity / np.linalg.norm(gravity, axis=1, keepdims=True)
        damping = rng.uniform(*given.contact_damping, n)
        softest, hardest = given.contact_hardness
        hardness = softest * (hardest / softest) ** rng.random(n)
        self.plant.set_physics(
            ids, Physics(self.payload_kg[ids], self.friction[ids], damping, gravity, hardness)
        )
        if not self._net_motors:
            strength = self.strength[ids, None]
            kd = self._gains.kd * strength * self.gain_scale[ids, None]
            kd *= rng.uniform(*given.damping_scale, (n, 1))
            self.plant.set_servos(ids, self._kp(ids)[:, None], kd, TORQUE_LIMIT_NM * strength)


def _finite(values: Array) -> Array:
    """A diverged robot's last readings outlive its reset."""
    return np.where(np.abs(values) < 1e6, values, 0).astype(np.float32)
