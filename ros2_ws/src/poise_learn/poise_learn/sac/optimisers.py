"""Optimisers for `Perceptrons`, each with one compiled pass over the weights."""

from typing import Any

import numpy as np

from poise_core.arrays import Array
from poise_learn.compiled import compiled
from poise_learn.sac.perceptrons import Perceptrons

OBSERVE_EVERY, TURN_EVERY, MEMORY = 8, 256, 0.97
_TINY = np.float32(1e-15)  # keeps a dead unit's moments from becoming subnormal, which is slow


class Adam:
    def __init__(self, network: Perceptrons, betas: tuple[float, float] = (0.9, 0.999)) -> None:
        self._network, self._betas, self._steps = network, betas, 0
        self._moments = np.zeros((2, len(network.weights)), np.float32)

    def step(self, rate: float, decay: float = 0.0) -> None:
        """It uses the gradient up. The weights shrink by the share `rate * decay`."""
        self._steps += 1
        self._find_step(rate)
        self._network.weights *= 1 - rate * decay
        self._network.weights -= self._network.gradient

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "moments": self._moments}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps, self._moments[:] = state["steps"], state["moments"]

    def _find_step(self, rate: float) -> None:
        first, second = self._betas
        rate *= (1 - second**self._steps) ** 0.5 / (1 - first**self._steps)
        _adam(self._network.gradient, *self._moments, *np.array([rate, first, second], np.float32))


class Soap(Adam):
    """Adam in the eigenbases of each layer's gradients, as in `poise_learn.soap`.

    With thousands of steps a second, the bases may turn far less often than there.
    """

    def __init__(self, network: Perceptrons) -> None:
        super().__init__(network, (0.9, 0.99))
        sides = [(len(slope), size) for slope in network.slopes for size in slope.shape[1:]]
        self._bases = [np.tile(np.eye(size, dtype=np.float32), (n, 1, 1)) for n, size in sides]
        self._grams = [np.zeros_like(basis) for basis in self._bases]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"bases": self._bases, "grams": self._grams}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._bases, self._grams = state["bases"], state["grams"]

    def _find_step(self, rate: float) -> None:
        if self._steps % OBSERVE_EVERY == 0:
            self._observe()
        if self._steps % TURN_EVERY == 0 or self._steps == 4 * OBSERVE_EVERY:
            self._turn()
        layers = list(zip(self._network.slopes, self._bases[::2], self._bases[1::2], strict=True))
        for slope, left, right in layers:
            np.matmul(_t(left) @ slope, right, out=slope)
        super()._find_step(rate)
        for slope, left, right in layers:
            np.matmul(left @ slope, _t(right), out=slope)

    def _observe(self) -> None:
        sides = (side for slope in self._network.slopes for side in (slope, _t(slope)))
        for gram, side in zip(self._grams, sides, strict=True):
            gram *= MEMORY
            gram += side @ _t(side) + _TINY**2

    def _turn(self) -> None:
        old, self._bases = self._bases, list(map(_eigenvectors, self._grams))
        turns = [_t(new) @ basis for new, basis in zip(self._bases, old, strict=True)]
        moments = map(self._network.split, self._moments)
        for mean, square, left, right in zip(*moments, turns[::2], turns[1::2], strict=True):
            mean[:] = left @ mean @ _t(right)
            square[:] = left**2 @ square @ _t(right) ** 2


def _t(matrices: Array) -> Array:
    return matrices.swapaxes(1, 2)


def _eigenvectors(gram: Array) -> Array:
    scaled = gram / gram.max(axis=(1, 2), keepdims=True)
    vectors = np.linalg.eigh(scaled + 1e-6 * np.eye(gram.shape[1], dtype=np.float32))[1]
    return np.where(np.abs(vectors) < 1e-7, 0, vectors)


@compiled
def _adam(
    gradient: Array, mean: Array, square: Array, rate: float, first: float, second: float
) -> None:
    for i in range(len(gradient)):
        slope = gradient[i] + _TINY
        mean[i] = slope + first * (mean[i] - slope)
        square[i] = slope * slope + second * (square[i] - slope * slope)
        gradient[i] = rate * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
