"""Runs episodes from hanging, and scores them in the task's reward."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poise_core.arrays import Array, Mask
from poise_core.pendulum.limits import LimitWatch, Rail
from poise_core.pendulum.rig import PERIOD_S
from poise_learn.pendulum.task import EPISODE_STEPS, SwingUp, is_upright

GOOD_RETURN = 800.0  # hanging still earns 500, so only this shows a balance
LAST_STEPS = 20


class Episodes(NamedTuple):
    returns: Array
    upright_s: Array  # from when every link stayed upright; infinite if they did not
    braked: Mask  # the driver's soft limit would have stopped it

    @property
    def succeeded(self) -> Mask:
        """On a rig too: up, held, and never stopped by the driver."""
        return np.isfinite(self.upright_s) & ~self.braked


def run_episodes(
    task: SwingUp, act: Callable[[Array], Array], steps: int = EPISODE_STEPS
) -> Episodes:
    """One episode for each row. A shorter one is scored as if its last moments went on."""
    task.reset()
    limit = LimitWatch(Rail(task.rig), task.conditions.longest_wait_s)
    n = len(task.rig.joint_names)
    alive, braked = np.ones(task.count, bool), np.zeros(task.count, bool)
    rewards, last_down = np.zeros((steps, task.count)), np.zeros(task.count)
    for k in range(steps):
        step = task.step(act(task.observation))
        rewards[k] = alive * step.reward
        alive &= ~step.terminated
        last_down[~(alive & is_upright(task.reached))] = k + 1
        braked |= limit.braked(task.reached[:, :n], k == 0)
    returns = rewards.sum(axis=0) + (EPISODE_STEPS - steps) * rewards[-LAST_STEPS:].mean(axis=0)
    upright_s = np.where(last_down <= steps - LAST_STEPS, (last_down + 1) * PERIOD_S, np.inf)
    return Episodes(returns, upright_s, braked)


def summary(episodes: Episodes) -> dict[str, float | None]:
    times_s = episodes.upright_s[np.isfinite(episodes.upright_s)]
    return {
        "mean_return": float(episodes.returns.mean()),
        "lowest_return": float(episodes.returns.min()),
        "success_rate": float((episodes.returns > GOOD_RETURN).mean()),
        "slowest_upright_s": float(times_s.max()) if len(times_s) else None,
        "soft_limit_rate": float(episodes.braked.mean()),
    }
