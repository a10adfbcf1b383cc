"""Soft actor-critic (Haarnoja et al. 2018), with Virtual Experience Replay (Baek et al. 2024).

VER mirrors each minibatch on the spot. The mirrored half reuses the real half's targets, and each
loss is the sum of the two halves' means.
"""

import math
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from torch import nn

from poise_core.arrays import Array
from poise_core.settings import Settings
from poise_learn.compiled import compiled
from poise_learn.env import Symmetry
from poise_learn.sac.optimisers import Adam, Soap
from poise_learn.sac.perceptrons import Perceptrons
from poise_learn.sac.replay import Batch
from poise_learn.sac.values import Histogram, RootHistogram, Scalar

LOG_SPREAD = (-6.0, 1.0)  # of the actor's Gaussian, before the tanh
_MIDDLE, _HALF = sum(LOG_SPREAD) / 2, (LOG_SPREAD[1] - LOG_SPREAD[0]) / 2
Widths = Annotated[
    tuple[Annotated[int, Field(ge=1, le=2048)], ...], Field(min_length=1, max_length=6)
]


class SacSettings(Settings):
    """The defaults are plain SAC at the paper's size."""

    ver: bool = Field(default=True, description="Virtual Experience Replay")
    actor: Widths = (400, 300)
    critic: Widths = (400, 300)
    critics: int = Field(default=2, ge=1, le=10, description="the lowest value counts")
    normalised: bool = Field(default=False, description="layer normalisation in the critics")
    bins: int = Field(default=0, ge=0, le=256, description="of a critic's histogram; 0: a scalar")
    power: float = Field(
        default=1.0, ge=1, le=8, description="of each reward, so that the best moment counts most"
    )
    soap: bool = Field(default=False, description="the optimiser: SOAP, or Adam")
    batch: int = Field(default=256, ge=1, le=8192, description="real rows; VER adds as many")
    rate: float = Field(default=3e-4, gt=0, le=0.1)
    last_rate_share: float = Field(default=1.0, gt=0, le=1, description="at the end of the run")
    weight_decay: float = Field(default=0.0, ge=0, le=1)
    discount: float = Field(default=0.99, gt=0, lt=1)
    return_steps: int = Field(default=1, ge=1, le=20, description="of real reward in a target")
    polyak: float = Field(default=0.005, gt=0, le=1)
    actor_polyak: float = Field(
        default=1.0, gt=0, le=1, description="of the copy that is scored and exported"
    )
    actor_every: int = Field(default=1, ge=1, le=20, description="critic updates")
    entropy: tuple[float, float] = Field(
        default=(-1.0, -1.0), description="the target for each action, at the start and the end"
    )
    first_temperature: float = Field(default=1.0, gt=0, le=100)
    first_spread: float = Field(default=1.0, ge=0.01, le=2, description="of the actor's noise")
    temperature_rate: float = Field(default=3e-4, ge=0, le=0.1)

    @model_validator(mode="after")
    def _power_has_bins(self) -> Self:
        if self.power > 1 and not self.bins:
            raise ValueError("a power over 1 needs a histogram; set bins=48, or power=1")
        return self

    def head(self) -> Scalar | Histogram:
        if not self.bins:
            return Scalar()
        bins, highest = max(self.bins, 8), 1 / (1 - self.discount)
        if self.power > 1:
            return RootHistogram(bins, highest, self.power)
        return Histogram(bins, highest)


class Draw(NamedTuple):
    """Actions from the actor, and what their gradient needs."""

    action: Array
    log_density: Array
    offset: Array  # from the mean, before the tanh
    bounded: Array  # the log spread, from -1 to 1


class Sac:
    """Actions run from -1 to 1. A histogram critic needs rewards from 0 to 1."""

    def __init__(self, settings: SacSettings, symmetry: Symmetry, rng: np.random.Generator) -> None:
        self._settings, self._symmetry, self._rng = settings, symmetry, rng
        inputs, self._actions = len(symmetry.observation.index), len(symmetry.action.index)
        self._head = settings.head()
        sizes = (inputs, *settings.actor, 2 * self._actions)
        self.actor = Perceptrons(1, sizes, False, rng)
        spread = (math.log(settings.first_spread) - _MIDDLE) / _HALF
        self.actor.layers[-1][0, -1, self._actions :] = math.atanh(spread)
        # A delicate task fails or not with each update's jitter, which an average is rid of.
        self.steady = self.actor.copy() if settings.actor_polyak < 1 else self.actor
        sizes = (inputs + self._actions, *settings.critic, self._head.size)
        self.critics = Perceptrons(settings.critics, sizes, settings.normalised, rng)
        self.targets = self.critics.copy()
        self._networks = {"actor": self.actor, "critics": self.critics, "targets": self.targets}
        self._optimisers = [
            (Soap if settings.soap else Adam)(n) for n in (self.actor, self.critics)
        ]
        self.temperature, self.updates = settings.first_temperature, 0
        self.figures: dict[str, float] = {}
        self.schedule(0.0)

    def schedule(self, progress: float) -> None:
        settings, (first, last) = self._settings, self._settings.entropy
        self._entropy = self._actions * (first + progress * (last - first))
        self._rate = settings.rate * (1 - progress * (1 - settings.last_rate_share))

    def act(self, observation: Array) -> Array:
        """Without noise."""
        return np.tanh(self.steady.forward(observation)[0, :, : self._actions])

    def policy(self, weights: Array | None = None) -> nn.Sequential:
        """A copy of what `act` does, or did when `steady` had these `weights`."""
        weights = self.steady.weights if weights is None else weights
        return self.actor.module(weights, outputs=self._actions).append(nn.Tanh())

    def draw(self, observation: Array, noise: Array) -> Draw:
        """`noise` is standard normal."""
        outputs = self.actor.forward(observation)[0]
        bounded = np.tanh(outputs[:, self._actions :])
        log_spread = _MIDDLE + _HALF * bounded
        offset = np.exp(log_spread) * noise
        raw = outputs[:, : self._actions] + offset
        # log(1 - tanh^2), in a form that survives saturation
        squeeze = math.log(4) - 2 * (np.abs(raw) + np.log1p(np.exp(-2 * np.abs(raw))))
        costs = 0.5 * (noise * noise + math.log(2 * math.pi)) + log_spread + squeeze
        return Draw(np.tanh(raw), -costs.sum(axis=1), offset, bounded)

    def update(self, batch: Batch) -> None:
        """A step whose loss is not finite is dropped, so weights stay finite."""
        settings, rows = self._settings, len(batch.action)
        self.updates += 1
        critic_loss = self.critic_loss(batch, self._noise(rows))
        if not math.isfinite(critic_loss):
            return
        self._optimisers[1].step(self._rate, settings.weight_decay)
        _follow(self.targets.weights, self.critics.weights, settings.polyak)
        if self.updates % settings.actor_every:
            return
        noise = self._noise((1 + settings.ver) * rows)
        actor_loss, entropy = self.actor_loss(batch.observation, noise)
        if math.isfinite(actor_loss):
            self._optimisers[0].step(self._rate, settings.weight_decay)
            _follow(self.steady.weights, self.actor.weights, settings.actor_polyak)
            short = min(max(self._entropy - entropy, -1.0), 1.0)
            self.temperature *= math.exp(settings.temperature_rate * short)
            self.figures = {
                "critic_loss": critic_loss,
                "actor_loss": actor_loss,
                "entropy": entropy,
                "temperature": self.temperature,
            }

    def critic_loss(self, batch: Batch, noise: Array) -> float:
        """Summed over the critics. It leaves its gradient with them."""
        ahead = self.draw(batch.following, noise)
        outputs = self.targets.forward(np.concatenate([batch.following, ahead.action], 1))
        value = self._head.value(outputs).min(axis=0)
        if self._settings.power == 1:  # beside small powers of rewards, entropy would be all
            value -= self.temperature * ahead.log_density
        label = self._head.label(batch.reward + batch.discount * value)
        observation, action = batch.observation, batch.action
        if self._settings.ver:
            observation, label = self._with_mirror(observation), np.concatenate([label, label])
            action = np.concatenate([action, self._symmetry.action(action)])
        outputs = self.critics.forward(np.concatenate([observation, action], 1))
        loss, slope = self._head.loss_and_slope(outputs, label)
        self.critics.backward(slope / len(noise))
        return loss / len(noise)

    def actor_loss(self, observation: Array, noise: Array) -> tuple[float, float]:
        """The loss, whose gradient it leaves with the actor, and the mean entropy."""
        real = len(observation)
        if self._settings.ver:
            observation = self._with_mirror(observation)
        draw, heat = self.draw(observation, noise), self.temperature
        outputs = self.critics.forward(np.concatenate([observation, draw.action], 1))
        values, slope = self._head.value_and_slope(outputs)
        if len(values) > 1:
            slope *= (values.argmin(axis=0) == np.arange(len(values))[:, None])[..., None]
        by_action = self.critics.input_slope(slope, self._actions)
        by_mean = 2 * heat * draw.action - by_action * (1 - draw.action**2)
        by_spread = (by_mean * draw.offset - heat) * _HALF * (1 - draw.bounded**2)
        self.actor.backward(np.concatenate([by_mean, by_spread], 1)[None] / real)
        costs = float(draw.log_density.sum())
        return (heat * costs - float(values.min(axis=0).sum())) / real, -costs / len(observation)

    def state_dict(self) -> dict[str, Any]:
        return {
            **{name: network.weights for name, network in self._networks.items()},
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "soap": self._settings.soap,
            "temperature": self.temperature,
            "updates": self.updates,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, network in self._networks.items():
            network.weights[:] = state[name]
        self.steady.weights[:] = self.actor.weights
        if state["soap"] == self._settings.soap:
            for optimiser, its in zip(self._optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(its)
        self.temperature, self.updates = state["temperature"], state["updates"]

    def _noise(self, rows: int) -> Array:
        return self._rng.standard_normal((rows, self._actions), np.float32)

    def _with_mirror(self, observation: Array) -> Array:
        return np.concatenate([observation, self._symmetry.observation(observation)])


@compiled
def _follow(slow: Array, quick: Array, share: float) -> None:
    for i in range(len(slow)):
        slow[i] += np.float32(share) * (quick[i] - slow[i])
