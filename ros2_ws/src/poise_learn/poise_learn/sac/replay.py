"""The replay buffer. It holds real steps only, and each observation once."""

from typing import Any, NamedTuple

import numpy as np

from poise_core.arrays import Array, Mask

CANDIDATES = 4  # for each row of a focused minibatch
LEAD_STEPS = 25


class Batch(NamedTuple):
    observation: Array
    action: Array
    reward: Array  # discounted, over up to `steps` steps
    following: Array  # the observation after those
    discount: Array  # of that one's value; 0 after a terminal step


class Replay:
    """A ring of the steps of `count` episodes side by side, so a row's successor is `count` on.

    A `cut` row ends an episode that could have gone on. Only its observation is used.
    """

    def __init__(self, capacity: int, count: int, observation_size: int, action_size: int) -> None:
        self._count, self._capacity = count, max(capacity // count, 2) * count
        self._columns = {
            "observation": np.zeros((self._capacity, observation_size), np.float32),
            "action": np.zeros((self._capacity, action_size), np.float32),
            "reward": np.zeros(self._capacity, np.float32),
            "terminal": np.zeros(self._capacity, bool),
            "cut": np.zeros(self._capacity, bool),
        }
        self._added = 0

    def __len__(self) -> int:
        """The transitions that can be drawn."""
        return int(self._usable(np.arange(min(self._added, self._capacity))).sum())

    def add(
        self, observation: Array, action: Array, reward: Array, terminal: Mask, cut: Mask
    ) -> None:
        """One step of each episode or, with a `count` of one, many steps in turn."""
        rows = (self._added + np.arange(len(observation))) % self._capacity
        values = observation, action, reward, terminal, cut
        for column, value in zip(self._columns.values(), values, strict=True):
            column[rows] = value
        self._added += len(rows)

    def sample(
        self,
        rng: np.random.Generator,
        size: int,
        steps: int,
        discount: float,
        focus: float = 0.0,
        power: float = 1.0,
    ) -> Batch:
        """The share `focus` of the rows comes from the last `LEAD_STEPS` before a high reward.

        Each reward is raised to the `power`.
        """
        observation, action, rewards, terminal, _ = self._columns.values()
        first = self._draw(rng, size)
        if focused := round(focus * size):
            candidates = self._draw(rng, CANDIDATES * size)
            earned = rewards[candidates] ** power
            weights = np.cumsum(earned - earned.min() + 1e-6, dtype=float)
            found = candidates[np.searchsorted(weights, weights[-1] * rng.random(focused))]
            before = (found - self._count * rng.integers(LEAD_STEPS, size=focused)).clip(0)
            first[:focused] = np.where(self._usable(before), before, found)
            rng.shuffle(first)
        at, going = first, np.ones(size, bool)
        reward, weight = np.zeros(size, np.float32), np.ones(size, np.float32)
        for _ in range(steps):
            reward += going * weight * rewards[at] ** power
            weight[going] *= discount * ~terminal[at[going]]
            at = np.where(going, (at + self._count) % self._capacity, at)
            going &= (weight > 0) & self._usable(at)
        return Batch(observation[first], action[first], reward, observation[at], weight)

    def state_dict(self) -> dict[str, Any]:
        filled = {name: column[: self._added] for name, column in self._columns.items()}
        return {"added": self._added, "columns": filled}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Episodes start anew after this, so those that were under way are cut."""
        self._added = state["added"]
        for name, column in self._columns.items():
            column[: self._added] = state["columns"][name]
        newest = np.arange(max(self._added - self._count, 0), self._added) % self._capacity
        self._columns["cut"][newest] = ~self._columns["terminal"][newest]

    def _usable(self, rows: Array) -> Mask:
        newest = (self._added - 1 - rows) % self._capacity < self._count
        return self._columns["terminal"][rows] | ~(self._columns["cut"][rows] | newest)

    def _draw(self, rng: np.random.Generator, size: int) -> Array:
        rows = rng.integers(min(self._added, self._capacity), size=2 * size + 64)
        return np.resize(rows[self._usable(rows)], size)
