"""The biped's tasks, for other libraries' learners."""

from functools import partial

from poise.robots.biped.navigation import shipped_walkers
from poise.robots.biped.plants import make_plant
from poise_core.biped.legs import BIPED_LEGS
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings
from poise_learn.biped.layout import policy_info
from poise_learn.biped.strides import STRIDES
from poise_learn.biped.task import BipedTask, TaskSettings
from poise_learn.env import EnvSpec, counted
from poise_learn.navigation.envs import envs


class WalkSettings(Settings):
    task: TaskSettings = TaskSettings()


def _walk(s: WalkSettings, sim: str | None, count: int, seed: int) -> tuple[BipedTask, PolicyInfo]:
    settings = counted(s.task, "robots", count)
    return BipedTask(settings, partial(make_plant, sim), seed), policy_info()


ENVS = {"biped": EnvSpec(WalkSettings(), _walk), **envs(BIPED_LEGS, shipped_walkers, STRIDES)}
