"""The pieces that networks are made of."""

import copy
import itertools
import time
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor, nn

from poise_learn import ranks
from poise_learn.env import Mirror


class Normaliser(nn.Module):
    """Standardises inputs by running statistics, which are exported with the network."""

    mean: Tensor
    variance: Tensor
    rows: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("rows", torch.zeros((), dtype=torch.float64))

    def update(self, batch: Tensor) -> None:
        """Every rank gives as many rows, and all end with the statistics of them all."""
        rows = len(batch) * ranks.count()
        self.rows += rows
        share = rows / self.rows.item()
        shift = ranks.mean(batch.mean(0)) - self.mean
        self.mean += share * shift
        self.variance.lerp_(ranks.mean((batch - self.mean).square_().mean(0)), share)
        self.variance += (1 - share) * (share * shift).square()

    def forward(self, batch: Tensor) -> Tensor:
        # The floor keeps an input that has been constant so far from exploding once it moves.
        return (batch - self.mean) * (self.variance + 1e-4).rsqrt()


class Mlp(nn.Module):
    """Hidden layers may run in bfloat16 under `fast_math`; the output is always float32."""

    def __init__(
        self,
        inputs: int,
        hidden: Sequence[int],
        outputs: int,
        activation: Callable[[], nn.Module] = nn.ELU,
        output_gain: float = 1.0,
    ) -> None:
        super().__init__()
        sizes = (inputs, *hidden)
        self.hidden = nn.Sequential()
        for fan_in, fan_out in itertools.pairwise(sizes):
            linear = nn.Linear(fan_in, fan_out)
            nn.init.normal_(linear.weight, std=fan_in**-0.5)
            self.hidden.extend([linear, activation()])
        self.output = nn.Linear(sizes[-1], outputs)
        with torch.no_grad():
            self.output.weight *= output_gain
            self.output.bias.zero_()

    def forward(self, batch: Tensor) -> Tensor:
        features = self.hidden(batch).float()
        with torch.autocast("cpu", enabled=False):
            return self.output(features)


def reflect(rows: Tensor, mirror: Mirror) -> Tensor:
    index = torch.as_tensor(mirror.index).expand(rows.shape[0], -1)
    return rows.gather(1, index) * torch.as_tensor(mirror.sign)


def fast_math() -> torch.autocast:
    """bfloat16 products, on processors where they are the faster."""
    return torch.autocast("cpu", torch.bfloat16, enabled=_bfloat16_wins())


def fast_type() -> torch.dtype:
    return torch.bfloat16 if _bfloat16_wins() else torch.float32


@cache
def _bfloat16_wins() -> bool:
    def seconds(dtype: torch.dtype) -> float:
        matrix = torch.ones(256, 256, dtype=dtype, device="cpu")
        began = time.perf_counter()
        matrix @ matrix
        return time.perf_counter() - began

    def best(dtype: torch.dtype) -> float:
        return min(seconds(dtype) for _ in range(8))

    return 1.3 * best(torch.bfloat16) < best(torch.float32)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, max_norm: float = 1.0) -> None:
    """One clipped step on the ranks' mean gradient. One that is not finite is dropped."""
    optimiser.zero_grad()
    loss.backward()
    if ranks.count() == 1:
        _step(optimiser, max_norm)
        return
    weights = [w for g in optimiser.param_groups for w in g["params"] if w.grad is not None]
    ranks.mean_to_first([weight.grad for weight in weights])
    # If each rank took the step itself, processors that round differently would drift apart.
    if ranks.rank() == 0:
        _step(optimiser, max_norm)
    ranks.copy_first(weights)


def _step(optimiser: torch.optim.Optimizer, max_norm: float) -> None:
    finite = [
        nn.utils.clip_grad_norm_(group["params"], max_norm, foreach=True).isfinite()
        for group in optimiser.param_groups
    ]
    if all(finite):
        optimiser.step()


def part_of(optimiser: torch.optim.Optimizer, group: int) -> torch.optim.Optimizer:
    """One that steps a single group of its weights, and shares its state."""
    part = copy.copy(optimiser)
    part.param_groups = [optimiser.param_groups[group]]
    return part


def set_rate(optimiser: torch.optim.Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate
