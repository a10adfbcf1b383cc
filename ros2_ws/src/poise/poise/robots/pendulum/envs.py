"""The pendulum's task, for other libraries' learners."""

import numpy as np
from pydantic import Field

from poise.robots.pendulum.plants import make_plant
from poise_core.pendulum.observer import policy_info
from poise_core.pendulum.rig import RigOrFile, load_rig
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings
from poise_learn.env import EnvSpec
from poise_learn.pendulum.conditions import Conditions
from poise_learn.pendulum.task import PUBLISHED, RewardShape, SwingUp


class SwingUpSettings(Settings):
    rig: RigOrFile = Field(default_factory=load_rig)
    conditions: Conditions = Conditions()
    reward: RewardShape = PUBLISHED


def _swing_up(
    s: SwingUpSettings, sim: str | None, count: int, seed: int
) -> tuple[SwingUp, PolicyInfo]:
    info, rng = policy_info(s.rig, s.conditions.delay_s), np.random.default_rng(seed)
    task = SwingUp(make_plant(sim, s.rig, count), s.rig, info, s.conditions, rng)
    task.reward_shape = s.reward
    return task, info


ENVS = {"pendulum": EnvSpec(SwingUpSettings(), _swing_up)}
