"""The simulators that can stand for a Go1."""

from collections.abc import Iterable

from poise.navigation import require_scenery
from poise_core.arrays import Array
from poise_core.errors import unknown
from poise_core.go1.plant import Go1Plant
from poise_core.navigation.walker import Scenery


def make_plant(
    sim: str | None, count: int, timestep_s: float, threads: int = 0, terrain: Iterable[Array] = ()
) -> Go1Plant:
    """`threads` of 0 means every core."""
    if sim == "gazebo":
        from poise.gazebo.nodes import nodes
        from poise_sim.go1.gazebo_plant import Go1GazeboPlant

        return Go1GazeboPlant(count, timestep_s, nodes(threads), terrain)
    if sim not in (None, "mujoco"):
        raise unknown("simulator for the Go1", sim, ["mujoco", "gazebo"])
    from poise_sim.go1.plant import Go1MujocoPlant

    return Go1MujocoPlant(count, timestep_s, threads, terrain)


def make_scene(
    sim: str | None, count: int, timestep_s: float, ball: bool, threads: int = 0
) -> tuple[Go1Plant, Scenery]:
    """A plant with room for a navigation world around each copy."""
    require_scenery(sim)
    from poise_sim.go1.plant import Go1MujocoPlant
    from poise_sim.navigation.scenery import SLOTS, MujocoScenery

    slots = 0 if ball else SLOTS
    plant = Go1MujocoPlant(count, timestep_s, threads, slots=slots, ball=ball)
    return plant, MujocoScenery(plant, slots, ball)
