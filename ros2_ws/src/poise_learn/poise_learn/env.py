"""What a learner needs from a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from poise_core.arrays import Array, Mask
from poise_core.errors import InputError
from poise_core.policy_info import PolicyInfo
from poise_core.settings import S, Settings, changed


@dataclass(frozen=True)
class Mirror:
    """A left-right reflection of vectors: mirrored[i] = sign[i] * vector[index[i]]."""

    index: Array
    sign: Array

    @classmethod
    def signs(cls, *sign: float) -> Self:
        return cls(np.arange(len(sign)), np.array(sign, np.float32))

    @classmethod
    def joined(cls, *parts: "Mirror") -> Self:
        """The mirror of vectors laid side by side."""
        starts = np.cumsum([0, *(len(part.index) for part in parts[:-1])])
        index = [part.index + start for part, start in zip(parts, starts, strict=True)]
        return cls(np.concatenate(index), np.concatenate([part.sign for part in parts]))

    def __call__(self, vectors: Array) -> Array:
        return np.take(vectors, self.index, axis=-1) * self.sign


class Symmetry(NamedTuple):
    observation: Mirror
    action: Mirror


class Step(NamedTuple):
    """A row whose episode ended has been reset, and shows the next episode's first observation."""

    observation: Array
    reward: Array
    terminated: Mask
    truncated: Mask


class Env(Protocol):
    """Many episodes of one task, stepped together. Arrays are float32 and always finite."""

    @property
    def observation(self) -> Array:
        """(count, size), the latest."""

    @property
    def action_size(self) -> int: ...

    def step(self, action: Array) -> Step: ...


class Endings:
    """Tells a task which rows to restart: those that have just ended or, once `late` is set, those
    that ended a step ago. Restarting late shows each episode's last observation."""

    def __init__(self) -> None:
        self.late = False
        self._waiting = np.zeros(0, int), np.zeros(0, bool)

    def due(self, terminated: Mask, truncated: Mask) -> tuple[Array, Mask]:
        """The rows to restart in this step, and whether each one was terminated."""
        ids = np.flatnonzero(terminated | truncated)
        if not self.late:
            return ids, terminated[ids]
        due, ids = self._waiting, np.setdiff1d(ids, self._waiting[0], assume_unique=True)
        self._waiting = ids, terminated[ids]
        return due


class OpenEnv(Env, Protocol):
    """An `Env` that other libraries' learners can use."""

    @property
    def endings(self) -> Endings: ...


class EnvSpec(NamedTuple):
    """`build` takes settings, simulator (None: default), count and seed. Beside the task it gives
    the metadata of its policies, whose input is the first columns of the observation."""

    settings: Settings
    build: Callable[[Any, str | None, int, int], tuple[OpenEnv, PolicyInfo]]


def counted(task: S, name: str, count: int) -> S:
    """A task's settings with `count` as their own number of robots, which is called `name`."""
    if (own := getattr(task, name)) not in (count, type(task).model_fields[name].default):
        raise InputError(f"task.{name} is {own}, but num_envs is {count}; give one")
    return changed(task, {name: count}, "num_envs")


def policy_info_of(task: Env, built: PolicyInfo, made_by: dict[str, Any]) -> PolicyInfo:
    """For a network that gives only actions. A task with a curriculum has a `policy_info` method,
    whose ranges are those reached so far."""
    info = task.policy_info(made_by) if hasattr(task, "policy_info") else built
    return info.model_copy(update={"made_by": made_by, "estimate_names": ()})
