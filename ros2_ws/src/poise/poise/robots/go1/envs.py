"""The Go1's tasks, for other libraries' learners."""

from functools import partial

from poise.robots.go1.navigation import shipped_walkers
from poise.robots.go1.plants import make_plant
from poise_core.go1.constants import HISTORY_FRAMES
from poise_core.go1.legs import GO1_LEGS
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings
from poise_learn.env import EnvSpec, counted
from poise_learn.go1.task import Go1Task, TaskSettings
from poise_learn.navigation.envs import envs
from poise_learn.navigation.strides import Strides


class WalkSettings(Settings):
    task: TaskSettings = TaskSettings()


def _walk(s: WalkSettings, sim: str | None, count: int, seed: int) -> tuple[Go1Task, PolicyInfo]:
    settings = counted(s.task, "robots", count)
    task = Go1Task(settings, partial(make_plant, sim), seed, HISTORY_FRAMES)
    return task, task.policy_info({})


ENVS = {"go1": EnvSpec(WalkSettings(), _walk), **envs(GO1_LEGS, shipped_walkers, Strides())}
