"""Proximal policy optimisation (Schulman et al. 2017), with an exactly symmetric actor.

Given a mirror, the actor's answer is the mean of its answers to a state and to the state's mirror
image. Merely adding mirrored samples lets the two sides drift apart until PPO clips them away.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from poise_core.arrays import Array
from poise_core.settings import Settings
from poise_learn import ranks
from poise_learn.env import Env, Symmetry
from poise_learn.networks import Mlp, Normaliser, descend, fast_math, part_of, reflect
from poise_learn.overlap import Chore, beside
from poise_learn.soap import Soap


class PpoSettings(Settings):
    steps: PositiveInt = Field(default=12, description="of every robot, between updates")
    epochs: PositiveInt = 2
    minibatch: PositiveInt = 1024
    discount: float = Field(default=0.97, gt=0, lt=1)
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    clip: PositiveFloat = 0.2
    rate: PositiveFloat = Field(
        default=2e-3, description="the highest; it falls in a line over the run"
    )
    kl: PositiveFloat = Field(
        default=0.04, description="per update; the actor's rate is cut to hold it"
    )
    noise: PositiveFloat = Field(default=0.8, description="of actions; falls to `final_noise`")
    final_noise: PositiveFloat = 0.2
    hidden: tuple[PositiveInt, ...] = (256, 128)
    activation: Literal["elu", "hardswish"] = Field(
        default="elu", description="hardswish is much the cheaper on a CPU"
    )
    mirror: bool = True
    soap: bool = Field(default=True, description="the optimiser; Adam if not")

    def network(self, inputs: int, outputs: int, output_gain: float) -> Mlp:
        activation = {"elu": nn.ELU, "hardswish": nn.Hardswish}[self.activation]
        return Mlp(inputs, self.hidden, outputs, activation, output_gain)


class Rollout(NamedTuple):
    """Each is (steps, count, ...). `observation` has one more step."""

    observation: Array
    action: Array
    log_probability: Array
    reward: Array
    terminated: Array
    truncated: Array


class Batch(NamedTuple):
    observation: Tensor
    action: Tensor
    log_probability: Tensor
    advantage: Tensor
    value_target: Tensor


def advantages(
    reward: Array, value: Array, terminated: Array, truncated: Array, discount: float, lam: float
) -> Array:
    """GAE over (steps, count). `value` has one more step. A time-out is worth its last value."""
    following = np.where(truncated, value[:-1], value[1:]) * ~terminated
    result = reward + discount * following - value[:-1]
    carried = discount * lam * ~(terminated | truncated)
    for step in reversed(range(len(reward) - 1)):
        result[step] += carried[step] * result[step + 1]
    return result


class Ppo(nn.Module):
    """`actor` and `critic` both read the normalised observation."""

    def __init__(
        self,
        env: Env,
        settings: PpoSettings,
        symmetry: Symmetry | None = None,
        actor: nn.Module | None = None,
        critic: nn.Module | None = None,
        normaliser: Normaliser | None = None,
    ) -> None:
        super().__init__()
        self.env, self.settings = env, settings
        self.symmetry = symmetry if settings.mirror else None
        size = env.observation.shape[1]
        self.normaliser = normaliser or Normaliser(size)
        self.actor = actor or settings.network(size, env.action_size, output_gain=0.01)
        self.critic = critic or settings.network(size, 1, output_gain=0.1)
        groups = [{"params": network.parameters()} for network in (self.actor, self.critic)]
        self.optimiser = (Soap if settings.soap else torch.optim.Adam)(groups, lr=settings.rate)
        self._critic_chores: list[Chore] = []

    @property
    def samples_per_iteration(self) -> int:
        return self.settings.steps * len(self.env.observation)

    def forward(self, observation: Tensor) -> Tensor:
        """The action without noise."""
        return self._mean(self.normaliser(self._views(observation)))

    def iterate(
        self, progress: float, watch: Callable[[Array], None] | None = None, *chores: Chore
    ) -> dict[str, float]:
        """Collect and learn once. `watch` sees each noise-free action before the task steps.

        The critic is not needed until the collection ends, so it learns from the last batch
        meanwhile, on another core. So do the `chores`.
        """
        s = self.settings
        left = 1 - 0.95 * progress
        actor, critic = self.optimiser.param_groups
        actor["lr"], critic["lr"] = min(actor["lr"], left * s.rate), left * s.rate
        noise = s.noise * (s.final_noise / s.noise) ** progress
        if not self.normaliser.rows:
            # Learning on inputs that have no statistics yet would wreck the first weights.
            seen = torch.as_tensor(self._collect(noise, None).observation[:-1])
            self.normaliser.update(self._views(seen.flatten(0, 1)))
        with beside(*self._critic_chores, *chores) as figures:
            rollout = self._collect(noise, watch)
        batch = self._judge(rollout)
        kl = self._learn(batch, noise)
        # Divergence grows with the square of the rate, so its target falls with the square too.
        actor["lr"] *= float(np.clip(s.kl * left**2 / (kl + 1e-9), 0.1, 10)) ** 0.1
        self.normaliser.update(self._views(batch.observation[::7]))
        return {"reward": float(rollout.reward.mean()), "kl": kl, **figures, "rate": actor["lr"]}

    @torch.no_grad()
    def _collect(self, noise: float, watch: Callable[[Array], None] | None) -> Rollout:
        s, env = self.settings, self.env
        observation = np.empty((s.steps + 1, *env.observation.shape), np.float32)
        observation[0] = env.observation
        draws = torch.randn(s.steps, len(env.observation), env.action_size).numpy(force=True)
        action = noise * draws
        outcomes = []
        with fast_math():
            for step in range(s.steps):
                mean = self(torch.as_tensor(observation[step])).numpy(force=True)
                if watch:
                    watch(mean)
                action[step] += mean
                observation[step + 1], *outcome = env.step(action[step])
                outcomes.append(outcome)
        log_probability = -0.5 * np.einsum("ijk,ijk->ij", draws, draws)
        columns = map(np.stack, zip(*outcomes, strict=True))
        return Rollout(observation, action, log_probability, *columns)

    @torch.no_grad()
    def _judge(self, rollout: Rollout) -> Batch:
        s = self.settings
        observation, action, log_probability, reward, terminated, truncated = rollout

        def column(values: Array) -> Tensor:
            return torch.as_tensor(values).flatten(0, 1).float()

        with fast_math():
            parts = column(observation).split(2 * s.minibatch)
            values = torch.cat([self.critic(self.normaliser(part)) for part in parts])
        value = values.numpy(force=True).reshape(observation.shape[:2])
        # Scaled so that values have the size of one step's reward, whatever the discount.
        scaled = (1 - s.discount) * reward
        advantage = advantages(scaled, value, terminated, truncated, s.discount, s.gae_lambda)
        return Batch(
            column(observation[:-1]),
            column(action),
            column(log_probability),
            column((advantage - ranks.mean(advantage.mean())) / (ranks.spread(advantage) + 1e-8)),
            column(advantage + value[:-1]),
        )

    def _views(self, observation: Tensor) -> Tensor:
        """The rows and, under symmetry, their mirror images after them."""
        if not self.symmetry:
            return observation
        return torch.cat([observation, reflect(observation, self.symmetry.observation)])

    def _mean(self, views: Tensor) -> Tensor:
        actions = self.actor(views)
        if not self.symmetry:
            return actions
        direct, mirrored = actions.chunk(2)
        return 0.5 * (direct + reflect(mirrored, self.symmetry.action))

    def _learn(self, batch: Batch, noise: float) -> float:
        """Improve the actor, and leave the critic its chore. Gives the divergence."""
        s, count = self.settings, len(batch.action)
        views = self.normaliser(self._views(batch.observation)).unflatten(0, (-1, count))
        pieces = max(1, count // s.minibatch)
        minibatches = [
            rows for _ in range(s.epochs) for rows in torch.randperm(count).chunk(pieces)
        ]
        optimiser = part_of(self.optimiser, 0)
        taken = batch.action, batch.log_probability, batch.advantage
        for rows in minibatches:
            action, before, advantage = (x.index_select(0, rows) for x in taken)
            with fast_math():
                mean = self._mean(views.index_select(1, rows).flatten(0, 1))
            log_ratio = -0.5 * ((action - mean) / noise).square().sum(-1) - before
            ratio = log_ratio.clamp(max=2).exp()
            clipped = ratio.clamp(1 - s.clip, 1 + s.clip)
            descend(optimiser, -torch.min(ratio * advantage, clipped * advantage).mean())
        self._critic_chores = [partial(self._fit_critic, views, batch.value_target, minibatches)]
        return float(ranks.mean(0.5 * log_ratio.square().mean().item()))  # it sets all ranks' rates

    def _fit_critic(
        self, views: Tensor, target: Tensor, minibatches: list[Tensor]
    ) -> dict[str, float]:
        optimiser = part_of(self.optimiser, 1)
        for rows in minibatches:
            # It sees each row once: half of them as they are, half mirrored.
            places = rows + len(target) * (torch.arange(len(rows)) % len(views))
            with fast_math():
                value = self.critic(views.flatten(0, 1).index_select(0, places))
            loss = (value[:, 0] - target.index_select(0, rows)).square().mean()
            descend(optimiser, loss)
        return {"value_loss": loss.item()}
