"""What keeps the cart off the end stops, and what notices a joint that has stopped answering."""

from collections import deque

import numpy as np

from poise_core.arrays import Array, Mask
from poise_core.pendulum import dynamics
from poise_core.pendulum.rig import PERIOD_S, Rig

BRAKING_SHARE = 0.85  # of the force limit, since drives are weaker than their rig files
SPRING_S2, DAMPER_S = 16.0, 10.0
SWINGING_RAD = 0.5
BELT_STEPS, BELT_MARGIN = 3, 3.0
STUCK_STEPS, STUCK_FORCE_SHARE, STUCK_CART_M = 7, 0.3, 2e-4


class Rail:
    """Works on the centre of mass of cart and links together.

    Swinging links throw the cart about, but only the drive moves that centre, and the cart is
    never far from it. So a centre that can stop that far from the end keeps the cart safe.
    """

    def __init__(self, rig: Rig, rough: bool = False) -> None:
        """With a `rough` rig file even an encoder's sign may be wrong, so only the cart counts."""
        moments = dynamics.Model.of(dynamics.parameters(rig)).coupling[0, :, 0]
        arms_m = moments[1:] / moments[0]
        self.mass_kg, self._limit_n = moments[0], rig.force_limit_n
        self._arms_m = 0 * arms_m if rough else arms_m
        self.soft_limit_m = max(rig.rail_m - float(arms_m.sum()), rig.rail_m / 2)

    def centre_m(self, position: Array) -> Array:
        return position[..., 0] + np.sin(np.cumsum(position[..., 1:], axis=-1)) @ self._arms_m

    def must_brake(self, centre_m: Array, speed_m_s: Array, delay_s: float) -> Mask:
        """Whether one more step at full force could carry the centre past the soft limit."""
        # The speed is a difference of positions, which makes it half a step old.
        blind_s = 1.5 * PERIOD_S + delay_s
        push_m_s2 = self._limit_n / self.mass_kg
        outward_m_s = np.abs(speed_m_s) + push_m_s2 * blind_s
        run_m = outward_m_s * blind_s + outward_m_s**2 / (2 * BRAKING_SHARE * push_m_s2)
        ahead_m = centre_m * np.where(speed_m_s < 0, -1, 1) + run_m
        return np.maximum(ahead_m, np.abs(centre_m)) > self.soft_limit_m

    def parking_force_n(self, centre_m: Array, speed_m_s: Array) -> Array:
        """Brakes, then brings the centre to rest at mid-rail, whatever the links do."""
        force_n = -self.mass_kg * (SPRING_S2 * centre_m + DAMPER_S * speed_m_s)
        return np.clip(force_n, -self._limit_n, self._limit_n)


class LimitWatch:
    """Tells for many simulated rigs when their drivers would brake."""

    def __init__(self, rail: Rail, delay_s: float) -> None:
        self._rail, self._delay_s = rail, delay_s
        self._centre_m = np.zeros(1)

    def braked(self, position: Array, first: Mask | bool) -> Mask:
        """Add a step. In the `first` step of an episode the rig is taken to be at rest."""
        before_m, self._centre_m = self._centre_m, self._rail.centre_m(position)
        speed_m_s = np.where(first, 0.0, (self._centre_m - before_m) / PERIOD_S)
        return self._rail.must_brake(self._centre_m, speed_m_s, self._delay_s)


def calming_gains(rig: Rig) -> tuple[float, float]:
    """A spring and a damper for the cart, in N/m and N s/m, which soak up the links' swing.

    They act on the cart's own position, so they take energy out even if the rig file is rough.
    """
    pace_rad_s = 2 * np.pi / dynamics.swing_period_s(rig)
    return rig.cart.mass_kg * pace_rad_s**2, rig.cart.mass_kg * min(1.2 * pace_rad_s, DAMPER_S)


class BeltWatch:
    """Only the drive changes the centre's speed, so a change far beyond it is a free motor."""

    def __init__(self, rig: Rig) -> None:
        span_s = BELT_STEPS * PERIOD_S
        self._most_m_s = BELT_MARGIN * rig.force_limit_n / Rail(rig).mass_kg * span_s
        self._places_m: deque[tuple[float, float]] = deque(maxlen=BELT_STEPS + 2)

    def slipped(self, centre_m: float, cart_m: float) -> bool:
        """Add a step."""
        self._places_m.append((centre_m, cart_m))
        if len(self._places_m) < 3:
            return False
        speeds_m_s = np.diff(self._places_m, axis=0) / PERIOD_S
        centre_m_s, cart_m_s = speeds_m_s[-1] - speeds_m_s[0]
        # The links' part of it rests on the rig file, so half of that part is allowed for.
        return bool(abs(centre_m_s) > self._most_m_s + abs(centre_m_s - cart_m_s) / 2)


class StuckWatch:
    """A hard push moves the cart and shakes every link, so a reading that stays put is broken."""

    def __init__(self, rig: Rig) -> None:
        self._names, self._hard_n = rig.joint_names, STUCK_FORCE_SHARE * rig.force_limit_n
        self._hard_n += rig.cart.friction_n
        self._least = np.abs([STUCK_CART_M, *np.divide(rig.radians_per_count, 2)])
        self._positions: deque[Array] = deque(maxlen=STUCK_STEPS + 2)
        self._forces_n: deque[float] = deque(maxlen=STUCK_STEPS + 2)

    def stuck(self, position: Array, force_n: float) -> str:
        """Add a step. Gives the name of the innermost joint that is stuck, if any."""
        self._positions.append(position)
        self._forces_n.append(abs(force_n))
        pushes_n = list(self._forces_n)[:-2]  # the last two may not have arrived yet
        if len(pushes_n) < STUCK_STEPS or np.mean(pushes_n) < self._hard_n:
            return ""
        moved = np.ptp(self._positions, axis=0)
        still = moved < self._least
        # Near the top one joint can keep its count by chance, while the others barely move.
        still[1:] &= still[1:].all() or moved[1:].max() > SWINGING_RAD
        return self._names[int(still.argmax())] if still.any() else ""
