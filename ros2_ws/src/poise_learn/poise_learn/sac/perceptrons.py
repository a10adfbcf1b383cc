"""ReLU networks with a backward pass of their own.

At these sizes autograd's bookkeeping costs more than the arithmetic. Here twin networks share each
call, all that lies between two products is one compiled loop, and nothing large is allocated.
"""

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from poise_core.arrays import Array
from poise_learn.compiled import compiled
from poise_learn.networks import fast_type

EPSILON = np.float32(1e-5)
BFLOAT16_FROM = 200  # a product's least dimension; below it, the conversions cost what it saves


class Work(NamedTuple):
    """One hidden layer's buffers, each (count, rows, ...)."""

    before: Array  # the ReLU
    after: Array
    scale: Array  # that the normalisation applied
    slope: Array


class Perceptrons:
    """`count` networks of one shape, whose weights lie in one vector. All arrays are float32.

    A backward pass belongs to the last forward one.
    """

    def __init__(
        self, count: int, sizes: Sequence[int], normalised: bool, rng: np.random.Generator
    ) -> None:
        self._count, self._sizes, self._normalised = count, sizes, normalised
        # A layer's last row is its bias.
        self._shapes = [(count, ins + 1, outs) for ins, outs in itertools.pairwise(sizes)]
        self._ends = np.cumsum(np.prod(self._shapes, axis=1))
        self.weights, self.gradient = np.zeros((2, self._ends[-1]), np.float32)
        self.layers, self.slopes = self.split(self.weights), self.split(self.gradient)
        for layer in self.layers[:-1]:
            layer[:] = rng.uniform(-1, 1, layer.shape) * layer.shape[1] ** -0.5
        self._buffers = lru_cache(8)(self._allocate)

    def copy(self) -> "Perceptrons":
        twin = Perceptrons(self._count, self._sizes, self._normalised, np.random.default_rng(0))
        twin.weights[:] = self.weights
        return twin

    def split(self, flat: Array) -> list[Array]:
        """A view for each layer."""
        parts = np.split(flat, self._ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def forward(self, rows: Array) -> Array:
        """From (rows, inputs) to (count, rows, outputs)."""
        self._rows, self._work = rows[None], self._buffers(len(rows))
        x = self._rows
        for layer, work in zip(self.layers, self._work, strict=False):
            _multiply(x, layer[:, :-1], work.before)
            _activate(layer, work.before, work.after, work.scale, self._normalised)
            x = work.after
        return x @ self.layers[-1][:, :-1] + self.layers[-1][:, -1:]

    def backward(self, slope: Array) -> None:
        """From a loss's gradient by the outputs, set `gradient`."""
        inputs = [self._rows, *(work.after for work in self._work)]
        for index in reversed(range(len(self.layers))):
            _multiply(inputs[index].swapaxes(1, 2), slope, self.slopes[index][:, :-1])
            _sum_rows(slope, self.slopes[index])
            if index:
                slope = self._back_through(index, slope)

    def input_slope(self, slope: Array, last: int) -> Array:
        """The gradient by the `last` inputs, summed over the networks."""
        for index in reversed(range(1, len(self.layers))):
            slope = self._back_through(index, slope)
        return (slope @ self.layers[0][:, -last - 1 : -1].swapaxes(1, 2)).sum(axis=0)

    def module(self, weights: Array, index: int = 0, outputs: int | None = None) -> nn.Sequential:
        """One network with these weights, with only its first `outputs` if given."""
        parts: list[nn.Module] = []
        *hidden, last = self.split(weights)
        for layer in [*hidden, last[..., :outputs]]:
            matrix = torch.from_numpy(layer[index])
            linear = nn.Linear(len(matrix) - 1, matrix.shape[1])
            linear.load_state_dict({"weight": matrix[:-1].T, "bias": matrix[-1]})
            norm = nn.LayerNorm(matrix.shape[1], float(EPSILON), elementwise_affine=False)
            parts += [linear, norm if self._normalised else nn.Identity(), nn.ReLU()]
        return nn.Sequential(*parts[:-2])

    def _back_through(self, index: int, slope: Array) -> Array:
        """From the gradient by one layer's product to that by the product before."""
        work, weight = self._work[index - 1], self.layers[index][:, :-1].swapaxes(1, 2)
        if slope.shape[2] == 1:  # NumPy's product has no quick way for this
            np.multiply(slope, weight, out=work.slope)
        else:
            _multiply(slope, weight, work.slope)
        _deactivate(work.slope, work.before, work.scale, self._normalised)
        return work.slope

    def _allocate(self, rows: int) -> list[Work]:
        found = []
        for count, _, width in (layer.shape for layer in self.layers[:-1]):
            before, after, slope = np.zeros((3, count, rows, width), np.float32)
            found.append(Work(before, after, np.zeros((count, rows), np.float32), slope))
        return found


def _multiply(left: Array, right: Array, out: Array) -> None:
    if min(*left.shape[1:], right.shape[2]) < BFLOAT16_FROM or fast_type() is torch.float32:
        np.matmul(left, right, out=out)
        return
    for n, product in enumerate(out):
        first, second = (torch.from_numpy(x[n % len(x)]).bfloat16() for x in (left, right))
        torch.from_numpy(product).copy_(first @ second)


@compiled
def _activate(layer: Array, before: Array, after: Array, scales: Array, normalised: bool) -> None:
    count, rows, width = before.shape
    zero, share = np.float32(0), np.float32(1 / width)
    for n in range(count):
        bias = layer[n, -1]
        for row in range(rows):
            x, y, mean, scale = before[n, row], after[n, row], zero, np.float32(1)
            if normalised:
                square = zero
                for i in range(width):
                    mean += x[i] + bias[i]
                    square += (x[i] + bias[i]) * (x[i] + bias[i])
                mean *= share
                scale /= np.sqrt(abs(square * share - mean * mean) + EPSILON)
                scales[n, row] = scale
            for i in range(width):
                value = (x[i] + bias[i] - mean) * scale
                x[i], y[i] = value, zero if value < 0 else value


@compiled
def _deactivate(slopes: Array, before: Array, scales: Array, normalised: bool) -> None:
    count, rows, width = before.shape
    zero, share = np.float32(0), np.float32(1 / width)
    for n in range(count):
        for row in range(rows):
            slope, x, mean, along = slopes[n, row], before[n, row], zero, zero
            for i in range(width):
                passed = slope[i] * np.float32(x[i] > 0)
                slope[i] = passed
                mean += passed
                along += passed * x[i]
            if normalised:
                scale = scales[n, row]
                for i in range(width):
                    slope[i] = scale * (slope[i] - share * (mean + along * x[i]))


@compiled
def _sum_rows(slopes: Array, layer: Array) -> None:
    for n in range(len(slopes)):
        total = layer[n, -1]
        total[:] = 0
        for row in range(slopes.shape[1]):
            for i in range(len(total)):
                total[i] += slopes[n, row, i]
