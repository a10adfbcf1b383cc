"""An autopilot that keeps PX4's offboard rules, or ArduPilot's guided ones, over any plant."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from poise_core.arrays import Array
from poise_core.plant import GRAVITY_M_S2
from poise_core.quadcopter.airframe import TICK_S
from poise_core.quadcopter.autopilot import (
    PX4,
    THRUST_IS_THRUST,
    THRUST_SCALING,
    Dialect,
    Telemetry,
)
from poise_core.quadcopter.observer import Sensed, setpoint
from poise_core.quadcopter.plant import QuadcopterPlant
from poise_core.safety import Clock
from poise_sim.quadcopter.description import standing_height_m

ODOMETRY_DELAY_S = 0.025
NOISE = (0.02, 0.05)  # of position in m, and of velocity in m/s
STREAM_GAP_S, STREAM_FIRST_S = 0.5, 1.0
LANDING_M_S = 0.7
DISARM_LANDED_S, DISARM_IDLE_S = 2.0, 10.0
LONGEST_CATCH_UP_S = 0.1
LOSS_MODES = ("POSCTL", "ALTCTL", "STABILIZED", "AUTO.RTL", "AUTO.LAND", "AUTO.LOITER")
_MOTORS_OFF = np.full((1, 4), -1.0)


class StandInAutopilot:
    """A `Link`. Every mode but offboard and landing holds the position.

    As on a real link, `telemetry` trails the truth by up to a heartbeat.
    """

    def __init__(
        self,
        plant: QuadcopterPlant,
        dialect: Dialect,
        clock: Clock,
        heading_rad: float = 0.0,
        height_m: float = 0.0,
    ) -> None:
        """Above a height of zero it starts armed, hovering under a pilot."""
        self.plant, self._dialect, self._clock = plant, dialect, clock
        self.telemetry = Telemetry(connected=True)
        self.parameters = self.telemetry.parameters
        # Like PX4's own x500, it gives 0.60 where 0.73 is true.
        values = round(0.823 * plant.airframe.hover_thrust, 2), 1.0, 0 if dialect is PX4 else 8
        self.parameters |= {THRUST_SCALING: 1.0} | dict(
            zip(dialect.parameters, values, strict=True)
        )
        self.mode, self.armed = dialect.hovering_modes[0], height_m > 0
        self.battery = 1.0
        self.odometry_hz = 30.0
        self.on_odometry: Callable[[Sensed, float], None] = lambda sensed, age_s: None
        self.on_status: Callable[[bool], None] = lambda heartbeat: None
        self._origin_m = np.array([0, 0, standing_height_m(plant.airframe)])
        self._heading_rad = heading_rad
        self._hold_m = np.array([0, 0, height_m])
        self._setpoint = setpoint(np.zeros((1, 3)), heading_rad)
        pose = np.hstack([[self._origin_m + self._hold_m], self._setpoint[:, 1:]])
        plant.reset(np.arange(1), pose, np.zeros((1, 6)))
        plant.step(_MOTORS_OFF)  # a first step compiles for seconds, so not on the clock
        plant.reset(np.arange(1), pose, np.zeros((1, 6)))
        self._rng = np.random.default_rng(0)
        self._time_s, self._ticks = clock(), 0
        self._stream_began_at = self._setpoint_at = -math.inf
        self._still_since = -math.inf if not height_m else math.inf
        self._armed_at = self._time_s
        self._on_the_way: deque[tuple[float, Sensed]] = deque()

    @property
    def place_m(self) -> Array:
        """The true position, from where it stood at first."""
        return self.plant.position[0, :3] - self._origin_m

    @property
    def on_ground(self) -> bool:
        return self._time_s - self._still_since > 0.3

    def send(self, setpoint: Array) -> None:
        thrust, scaling = float(setpoint[0]), self.parameters[THRUST_SCALING]
        if math.isnan(scaling) and thrust:
            return  # MAVROS drops it whole
        if not 0.999 < np.linalg.norm(setpoint[1:]) < 1.001 or not math.isfinite(thrust):
            return
        now = self._clock()
        if now - self._setpoint_at > STREAM_GAP_S:
            self._stream_began_at = now
        self._setpoint_at = now
        self._setpoint = np.array([[min(max(thrust and thrust * scaling, 0), 1), *setpoint[1:]]])

    def set_mode(self, mode: str) -> None:
        if mode == PX4.offboard_mode and not self._streaming:
            return
        self.mode, self._hold_m = mode, self.place_m

    def set_armed(self, armed: bool) -> bool:
        """Whether it was accepted."""
        if armed != self.armed:
            refused = self.mode == PX4.offboard_mode and not self._streaming
            if not self.on_ground or (armed and refused):
                return False
            self.armed, self._armed_at = armed, self._clock()
        return True

    def advance(self) -> None:
        """Catch up with the clock."""
        now = self._clock()
        self._time_s = max(self._time_s, now - LONGEST_CATCH_UP_S)
        while self._time_s + TICK_S < now + 1e-9:
            self._report()
            self._supervise()
            self.plant.step(self._command())
            self._time_s += TICK_S
            self._ticks += 1
        while self._on_the_way and (age_s := now - self._on_the_way[0][0]) >= ODOMETRY_DELAY_S:
            self.on_odometry(self._on_the_way.popleft()[1], age_s)

    @property
    def _streaming(self) -> bool:
        fresh = self._clock() - self._setpoint_at < STREAM_GAP_S
        return fresh and self._setpoint_at - self._stream_began_at > STREAM_FIRST_S

    @property
    def _silent(self) -> bool:
        return self._time_s - self._setpoint_at > self.parameters[self._dialect.timeout]

    def _supervise(self) -> None:
        if self.mode == PX4.offboard_mode and self._silent:
            action = int(self.parameters[PX4.option])
            self.armed = self.armed and action < len(LOSS_MODES)
            self.set_mode(LOSS_MODES[action % len(LOSS_MODES)])
        if self.place_m[2] > 0.02 or abs(self.plant.velocity[0, 2]) > 0.1:
            self._still_since = math.inf
        else:
            self._still_since = min(self._still_since, self._time_s)
        patience_s = DISARM_LANDED_S if self.mode == self._dialect.land_mode else DISARM_IDLE_S
        if self._time_s - max(self._still_since, self._armed_at) > patience_s:
            self.armed = False

    def _command(self) -> Array:
        if not self.armed:
            return _MOTORS_OFF
        if self.mode == self._dialect.offboard_mode and not self._silent:
            self._hold_m = self.place_m
            if (
                self._dialect is PX4
                or int(self.parameters[self._dialect.option]) & THRUST_IS_THRUST
            ):
                return self._setpoint
        elif self.on_ground:
            return np.array([[0, *self.plant.position[0, 3:]]])
        return self._hold()

    def _hold(self) -> Array:
        """The autopilot's own position loop. It knows the true mass, so it needs no integral."""
        wanted_m_s = np.clip(self._hold_m - self.place_m, -2, 2)
        if self.mode == self._dialect.land_mode:
            wanted_m_s[2] = -LANDING_M_S
        x, y, z = 3.0 * (wanted_m_s - self.plant.velocity[0, :3]) / GRAVITY_M_S2
        c, s = math.cos(self._heading_rad), math.sin(self._heading_rad)
        roll, pitch = np.clip([s * x - c * y, c * x + s * y], -0.5, 0.5)
        frame = self.plant.airframe
        load = max(1 + z, 0.1) * (1 + self.plant.payload_kg[0] / frame.mass_kg)
        speed_rad_s = frame.hover_rad_s * math.sqrt(load / math.cos(math.hypot(roll, pitch)))
        thrust = (speed_rad_s - frame.idle_rad_s) / (frame.full_rad_s - frame.idle_rad_s)
        return setpoint(np.array([[min(thrust, 1), roll, pitch]]), self._heading_rad)

    def _report(self) -> None:
        if self.odometry_hz and self._every(1 / self.odometry_hz):
            noise = np.reshape(NOISE, (2, 1, 1)) * self._rng.standard_normal((2, 1, 3))
            attitude, velocity = self.plant.position[:, 3:].copy(), self.plant.velocity.copy()
            sensed = Sensed(
                self.place_m + noise[0], attitude, velocity[:, :3] + noise[1], velocity[:, 3:]
            )
            self._on_the_way.append((self._time_s, sensed))
        if self._every(0.2):
            told, heartbeat = self.telemetry, self._every(1.0)
            told.on_ground, told.landed_state_at = self.on_ground, self._time_s
            if heartbeat:
                told.mode, told.armed, told.battery = self.mode, self.armed, self.battery
                told.heartbeat_at = self._time_s
            self.on_status(heartbeat)

    def _every(self, period_s: float) -> bool:
        return self._ticks % round(period_s / TICK_S) == 0
