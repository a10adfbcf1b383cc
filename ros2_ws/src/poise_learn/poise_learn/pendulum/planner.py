"""Plans swing-ups on the model, many at once, by multiple shooting.

A plan is a row of nodes, each a state and then the force that follows it. Every node is free, and
the jumps that break the physics are priced ever higher until none is left. So a guess can already
end at the top, which a chaotic pendulum never does when only the forces are free.
"""

import numpy as np
from scipy.linalg import solveh_banded

from poise_core.arrays import Array
from poise_core.pendulum import dynamics
from poise_core.pendulum.rig import PERIOD_S, Rig
from poise_core.rotation import wrapped

FORCE_SHARE = 0.7  # a plan leaves the rest to feedback
# The price of jumps, the iterations, and the integration step.
STAGES = ((10, 8, 0.02), (100, 15, 0.02), (1000, 15, 0.02), *[(1000, 3, 0.01)] * 3)
JUMP_LIMIT = 0.02
ARRIVAL_STEPS = 8  # the last nodes are drawn to the top ever more strongly
SWINGS = 6000  # random swings from each end, out of which the guesses are joined
# Backwards in time friction adds energy, so only a short fall from the top stays calm.
LATE_PERIODS = 0.7
FASTEST_RAD_S = 30.0


def frictionless(rig: Rig) -> Array:
    """The parameters that plans use. The tracker cancels friction."""
    row = dynamics.parameters(rig)
    row[dynamics.FRICTION] = 0.0
    return row


class Planner:
    def __init__(self, rig: Rig, steps: int, rail_share: float) -> None:
        self._rail_share = rail_share
        self._rig, self._steps, self._parameters = rig, steps, frictionless(rig)
        self._model = dynamics.Model.of(self._parameters)
        links = len(rig.links)
        # Costs are weighted squares of a node, with its angles from the vertical.
        self._to_vertical = np.eye(2 * links + 3)
        self._to_vertical[:-1, :-1] = dynamics.from_vertical(np.eye(2 * links + 2)).T
        effort = 0.3 / rig.force_limit_n**2
        running = np.r_[0.5, np.zeros(links), 0.0, np.full(links, 0.002), effort]
        arrived = np.r_[50.0, np.full(links, 2000.0), 20.0, np.full(links, 50.0), 0.0]
        self._weights = np.tile(running, (steps + 1, 1))
        self._weights[-ARRIVAL_STEPS:] += np.geomspace(1e-3, 1, ARRIVAL_STEPS)[:, None] * arrived
        self._weights[0, :-1] = 1e9  # the start is given
        self._jump_weights = np.r_[1e5, np.full(links, 1e3), 100.0, np.full(links, 1.0)]

    def search(self, rng: np.random.Generator, guesses: int) -> Array:
        """The distinct plans that obey the physics, cheapest first: (plans, steps + 1, node)."""
        nodes = self._guess(rng, guesses)
        if not len(nodes):
            return nodes
        debts = np.zeros_like(nodes[:, 1:, :-1])
        for price, iterations, step_s in STAGES:
            with np.errstate(all="ignore"):
                self._improve(nodes, debts, price * self._jump_weights, iterations, step_s)
            jumps = self._jumps(nodes, step_s)
            if price == STAGES[-1][0]:
                debts += jumps  # multipliers close the jumps without a still higher price
        nodes = nodes[np.abs(jumps).max(axis=(1, 2)) < JUMP_LIMIT]
        return nodes[np.unique(np.log(self._cost(nodes)[0]).round(2), return_index=True)[1]]

    def _guess(self, rng: np.random.Generator, count: int) -> Array:
        """Random swings from hanging, joined to the ways to the top that they come nearest."""
        links = len(self._rig.links)
        late = round(LATE_PERIODS * dynamics.swing_period_s(self._rig) / PERIOD_S)
        late = min(late, self._steps // 2)
        rising = self._swings(rng, dynamics.hanging(links), self._steps - late, PERIOD_S)
        arriving = self._swings(rng, np.zeros(2 * links + 2), late, -PERIOD_S)[:, ::-1]
        if not len(rising) or not len(arriving):
            return rising[:0]
        arriving[:, :-1, -1] = arriving[:, 1:, -1]
        ours, theirs = self._landmarks(rising[:, -1]), self._landmarks(arriving[:1000, 0])
        apart = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
        best = np.argsort(apart.min(axis=1))[:count]
        return np.hstack([rising[best, :-1], arriving[apart[best].argmin(axis=1)]])

    def _swings(self, rng: np.random.Generator, start: Array, steps: int, period_s: float) -> Array:
        """Nodes under random waves of force that pump energy in, forwards or backwards in time."""
        rig, n = self._rig, len(self._rig.joint_names)
        pace_rad_s = 2 * np.pi / dynamics.swing_period_s(rig)
        waves_rad_s = pace_rad_s * rng.uniform(0.5, 3.0, (2, SWINGS))
        phase, size = rng.uniform(0, 2 * np.pi, (2, SWINGS)), rng.uniform(0, 1, (2, SWINGS))
        moments = self._model.coupling[0, 1:, 0]
        pump = rng.uniform(0, 3, SWINGS) / (pace_rad_s * moments.sum())
        spring = rng.uniform(0, 2, SWINGS) / rig.rail_m
        nodes = np.zeros((steps + 1, SWINGS, 2 * n + 1))
        nodes[0, :, :-1] = start
        alive = np.arange(SWINGS)
        for k in range(steps):
            state = nodes[k, alive, :-1]
            vertical = dynamics.from_vertical(state)
            swing = np.cos(vertical[:, 1:n]) * vertical[:, n + 1 :] @ moments
            waves = size[:, alive] * np.sin(waves_rad_s[:, alive] * k * period_s + phase[:, alive])
            drift_m = state[:, 0] + 10 * period_s * state[:, n]
            urge = waves.sum(axis=0) - pump[alive] * swing - spring[alive] * drift_m
            # A catch that needs little force leaves more for feedback.
            ease = 1.0 if period_s > 0 else min(1.0, 0.1 + 2 * k / steps)
            force_n = ease * FORCE_SHARE * rig.force_limit_n * urge.clip(-1, 1)
            state = dynamics.advance(self._model, state, force_n, period_s, PERIOD_S)
            nodes[k, alive, -1], nodes[k + 1, alive, :-1] = force_n, state
            calm = np.abs(state[:, n + 1 :]).max(axis=1) < FASTEST_RAD_S
            alive = alive[calm & (np.abs(state[:, 0]) < 1.2 * rig.rail_m)]
        return nodes[:, alive].swapaxes(0, 1)

    def _landmarks(self, nodes: Array) -> Array:
        """Coordinates in which distance tells how hard two states are to join."""
        position, velocity = np.hsplit(dynamics.from_vertical(nodes[:, :-1]), 2)
        angles, rates = position[:, 1:], velocity[:, 1:]
        cart = [2 * position[:, :1], 0.7 * velocity[:, :1]]
        return np.hstack([*cart, np.sin(angles), np.cos(angles), 0.15 * rates])

    def _jumps(self, nodes: Array, step_s: float) -> Array:
        flat = nodes[:, :-1].reshape(-1, nodes.shape[-1])
        ends = dynamics.advance(self._model, flat[:, :-1], flat[:, -1], PERIOD_S, step_s)
        return dynamics.difference(ends.reshape(len(nodes), self._steps, -1), nodes[:, 1:, :-1])

    def _cost(self, nodes: Array) -> tuple[Array, Array, Array]:
        """Each plan's cost without its jumps, then half its slope and curvature by the errors."""
        errors = nodes @ self._to_vertical.T
        links = slice(1, len(self._rig.joint_names))
        errors[:, 0, links] -= np.pi
        errors[..., links] = wrapped(errors[..., links])
        curvature = np.broadcast_to(self._weights, errors.shape).copy()
        slope = curvature * errors
        cost = (slope * errors).sum(axis=(1, 2))
        for column, scale, share, weight in (
            (0, self._rig.rail_m, self._rail_share, 50.0),
            (-1, self._rig.force_limit_n, FORCE_SHARE, 20.0),
        ):
            excess = errors[..., column] - errors[..., column].clip(-share * scale, share * scale)
            cost += weight / scale**2 * (excess**2).sum(axis=1)
            slope[..., column] += weight / scale**2 * excess
            curvature[..., column] += weight / scale**2 * (excess != 0)
        return cost, slope, curvature

    def _improve(
        self, nodes: Array, debts: Array, weights: Array, iterations: int, step_s: float
    ) -> None:
        """Damped Gauss-Newton steps, each shortened until it helps."""
        jumps = self._jumps(nodes, step_s) + debts
        damping = np.full(len(nodes), 1e-3)
        for _ in range(iterations):
            cost = self._cost(nodes)[0] + (weights * jumps**2).sum(axis=(1, 2))
            step = self._newton_step(nodes, jumps, weights, damping)
            waiting = np.arange(len(nodes))
            damping /= 2
            for share in (1.0, 0.4, 0.1):
                trial = nodes[waiting] + share * step[waiting]
                trial_jumps = self._jumps(trial, step_s) + debts[waiting]
                trial_cost = self._cost(trial)[0] + (weights * trial_jumps**2).sum(axis=(1, 2))
                better = trial_cost < cost[waiting]
                nodes[waiting[better]], jumps[waiting[better]] = trial[better], trial_jumps[better]
                waiting = waiting[~better]
                damping[waiting] *= 3
                if not len(waiting):
                    break

    def _newton_step(self, nodes: Array, jumps: Array, weights: Array, damping: Array) -> Array:
        size, change = nodes.shape[-1], self._to_vertical
        _, slope, curvature = self._cost(nodes)
        slope, curvature = slope @ change, change.T * curvature[..., None, :] @ change
        flat = nodes[:, :-1].reshape(-1, size)
        moves = dynamics.linearise(self._parameters, flat[:, :-1], flat[:, -1], PERIOD_S)
        # The bound keeps one wild guess from spoiling the system that all of them share.
        moves = np.nan_to_num(moves).clip(-1e3, 1e3).reshape(*jumps.shape, size)
        pulls = moves.swapaxes(2, 3) * weights
        slope[:, :-1] += (pulls @ np.nan_to_num(jumps)[..., None])[..., 0]
        slope[:, 1:, :-1] -= weights * np.nan_to_num(jumps)
        curvature[:, :-1] += pulls @ moves
        curvature[:, 1:, :-1, :-1] += np.diag(weights)
        curvature += (damping[:, None, None, None] + 1e-10 * curvature) * np.eye(size)
        onward = np.zeros_like(curvature)
        onward[:, :-1, :, :-1] = -pulls
        return _solve_chain(curvature, onward, -slope)


def _solve_chain(diagonal: Array, onward: Array, right: Array) -> Array:
    """Solve a symmetric system in which each block is coupled to the next alone."""
    size = right.shape[-1]
    rows = np.concatenate([diagonal, onward, 0 * onward], axis=-1).reshape(-1, size, 3 * size)
    at = np.arange(size)[:, None]
    bands = rows[:, at, at + np.arange(2 * size)].reshape(-1, 2 * size).T
    return solveh_banded(bands, right.ravel(), lower=True, check_finite=False).reshape(right.shape)
