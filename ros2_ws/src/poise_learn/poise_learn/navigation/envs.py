"""A walker's navigation tasks by name, for our recipe and for other libraries' learners."""

from collections.abc import Callable

from poise_core.navigation import worlds as w
from poise_core.navigation.walker import Legs, MakeWalkers
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings, changed
from poise_learn.env import EnvSpec, counted
from poise_learn.navigation.strides import Strides
from poise_learn.navigation.tasks import RouteSettings, Task, TaskSettings, make_task


class RouteEnv(Settings):
    task: RouteSettings


class DribbleEnv(Settings):
    task: TaskSettings


def envs(legs: Legs, physics: Callable[[str], MakeWalkers], strides: Strides) -> dict[str, EnvSpec]:
    """A walker's tasks by name. `physics` gives its walkers in a simulator, for `--sim`."""

    def build(
        s: RouteEnv | DribbleEnv, sim: str | None, count: int, seed: int
    ) -> tuple[Task, PolicyInfo]:
        settings = counted(s.task, "walkers", count)
        task = make_task(settings, legs, physics(sim) if sim else None, seed)
        return task, task.policy_info({})

    # Blocks and movers come twice as often, as they take the longest to learn.
    kinds = {w.ALL_MAPPED: (*legs.worlds, "blocks", "moving")} | {k: (k,) for k in legs.worlds}
    tasks: dict[str, Settings] = {
        name: RouteEnv(task=changed(RouteSettings(strides=strides), {"kinds": these}, name))
        for name, these in kinds.items()
    }
    tasks[w.DRIBBLE] = DribbleEnv(task=TaskSettings(strides=strides))
    return {f"{legs.robot}-{name}": EnvSpec(settings, build) for name, settings in tasks.items()}
