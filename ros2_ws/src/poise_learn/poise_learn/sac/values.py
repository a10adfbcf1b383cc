"""How a critic's outputs stand for a value. Outputs are (critics, rows, size).

`value` is the sum of rewards that goes into a target. `value_and_slope` is what the actor raises.
"""

import numpy as np

from poise_core.arrays import Array
from poise_learn.compiled import compiled

SMOOTHING = 0.75  # of a bin's width
ROOT_SCALE = 20.0  # the highest root; it sets only the unit of the temperature
LOWEST_LOGIT = np.float32(-20)  # keeps subnormal numbers, which are slow, out of the gradient


class Scalar:
    """One output, with half the squared error as its loss."""

    size = 1

    def value(self, outputs: Array) -> Array:
        return outputs[..., 0]

    def value_and_slope(self, outputs: Array) -> tuple[Array, Array]:
        return outputs[..., 0], np.ones_like(outputs)

    def label(self, target: Array) -> Array:
        return target[:, None]

    def loss_and_slope(self, outputs: Array, label: Array) -> tuple[float, Array]:
        """The loss is summed over critics and rows."""
        error = outputs - label
        return 0.5 * float(np.vdot(error, error)), error


class Histogram:
    """Logits over bins, with the cross entropy to a Gaussian around the target as their loss.

    Its gradient is bounded, so the large errors at the edge of a fall do not drown the small ones.
    The bins widen with the value, since learning starts from small differences near the lowest.
    """

    _power = 2.0

    def __init__(self, bins: int, highest: float) -> None:
        self.size, self._highest, self._last = bins, highest, bins - 5
        self._places = np.arange(bins, dtype=np.float32) - 2
        self.centres = highest * (self._places**2 - SMOOTHING**2) / self._last**2
        self._ones = np.ones((bins, 1), np.float32)

    def value(self, outputs: Array) -> Array:
        return self._shares(outputs) @ self.centres

    def value_and_slope(self, outputs: Array) -> tuple[Array, Array]:
        shares = self._shares(outputs)
        value = shares @ self.centres
        return value, shares * (self.centres - value[..., None])

    def label(self, target: Array) -> Array:
        place = self._last * (target / self._highest).clip(0, 1) ** (1 / self._power)
        return self._shares(-0.5 / SMOOTHING**2 * (place[:, None] - self._places) ** 2)

    def loss_and_slope(self, outputs: Array, label: Array) -> tuple[float, Array]:
        shares = self._shares(outputs)
        return -float((label * np.log(shares)).sum()), shares - label

    def _shares(self, logits: Array) -> Array:
        shares = np.exp(_below_largest(logits.reshape(-1, self.size))).reshape(logits.shape)
        shares *= 1 / (shares @ self._ones)
        return shares


class RootHistogram(Histogram):
    """For rewards raised to a power. It holds that root of their sum, and the actor raises that.

    The sum itself spans many decades. Its root is about the best reward to come, so the gradient
    is as large far from the goal as near it, and a stray share in a high bin does little harm.
    """

    def __init__(self, bins: int, highest: float, power: float) -> None:
        super().__init__(bins, highest)
        self._power, self.centres = power, ROOT_SCALE * self._places / self._last

    def value(self, outputs: Array) -> Array:
        return self._highest * (super().value(outputs).clip(0) / ROOT_SCALE) ** self._power


@compiled
def _below_largest(logits: Array) -> Array:
    found = np.empty_like(logits)
    for row in range(len(logits)):
        largest = logits[row, 0]
        for i in range(logits.shape[1]):
            largest = max(largest, logits[row, i])
        for i in range(logits.shape[1]):
            below = logits[row, i] - largest
            found[row, i] = LOWEST_LOGIT if below < LOWEST_LOGIT else below
    return found
