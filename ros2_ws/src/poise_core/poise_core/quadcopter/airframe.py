"""A quadcopter's numbers. The defaults are the x500 of PX4-gazebo-models with PX4's gains."""

import math
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from poise_core.plant import GRAVITY_M_S2
from poise_core.settings import Settings

TICK_S = 1 / 300  # of the inner loops; divides the periods of 30 and 50 Hz and a delay of 30 ms


class Airframe(Settings):
    """Four rotors in an X, and the autopilot's attitude and rate loops around them."""

    mass_kg: PositiveFloat = 2.0643
    inertia_kg_m2: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.0239, 0.0239, 0.044)
    rotor_forward_m: PositiveFloat = 0.174
    rotor_left_m: PositiveFloat = 0.174
    rotor_up_m: float = 0.06
    thrust_n_s2: PositiveFloat = Field(default=8.54858e-6, description="per squared rad/s")
    torque_per_thrust_m: PositiveFloat = 0.016
    drag_n_s2_m: float = Field(default=8.06428e-5, ge=0, description="per rad/s and m/s of air")
    idle_rad_s: float = Field(default=150.0, ge=0)
    full_rad_s: PositiveFloat = 1000.0
    lag_up_s: float = Field(default=0.0125, gt=0, le=0.2)
    lag_down_s: float = Field(default=0.025, gt=0, le=0.2)
    tilt_gain_1_s: float = Field(default=6.5, gt=0, le=20)
    yaw_gain_1_s: float = Field(default=2.8, gt=0, le=20)
    tilt_rate_limit_rad_s: PositiveFloat = math.radians(220)
    yaw_rate_limit_rad_s: PositiveFloat = math.radians(200)
    tilt_rate_gain_1_s: float = Field(default=30.0, gt=0, le=100, description="at hover")
    yaw_rate_gain_1_s: float = Field(default=4.0, gt=0, le=100, description="at hover")

    @model_validator(mode="after")
    def _can_fly(self) -> Self:
        if not 1.2 <= self.thrust_to_weight <= 20:
            raise ValueError(
                f"full thrust is {self.thrust_to_weight:.2f} times the weight, outside 1.2 to 20; "
                "check mass_kg, thrust_n_s2 and full_rad_s"
            )
        if self.idle_rad_s > 0.6 * self.hover_rad_s:
            raise ValueError(
                f"idle_rad_s is near the hover speed of {self.hover_rad_s:.0f} rad/s; lower it"
            )
        if 2 * max(self.inertia_kg_m2) > sum(self.inertia_kg_m2):
            raise ValueError("no body has one inertia above the sum of the other two; check them")
        return self

    @property
    def thrust_to_weight(self) -> float:
        return 4 * self.thrust_n_s2 * self.full_rad_s**2 / (self.mass_kg * GRAVITY_M_S2)

    @property
    def hover_rad_s(self) -> float:
        return self.full_rad_s / math.sqrt(self.thrust_to_weight)

    @property
    def hover_thrust(self) -> float:
        """The command, from 0 to 1, that carries the bare airframe. It is linear in speed."""
        return (self.hover_rad_s - self.idle_rad_s) / (self.full_rad_s - self.idle_rad_s)
