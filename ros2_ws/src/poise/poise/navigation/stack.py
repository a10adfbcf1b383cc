"""The options of `poise run` that give a walker a navigator, and its stand-in a world."""

import argparse
from collections.abc import Mapping
from typing import Any

import numpy as np

from poise_core.errors import InputError
from poise_core.navigation import worlds as w
from poise_core.navigation.view import is_dribbler
from poise_core.navigation.walker import Legs
from poise_core.policy import Policy
from poise_ros.navigation.stack import with_navigator
from poise_ros.stack import NodeSpec, Stack, fixed

SENSOR = "sensor"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--navigate", action="store_true", help="walk to goals under a high-level policy")
    add("--navigation-policy", metavar="FILE", help="that policy; default: the shipped one")
    add("--world", choices=list(w.WORLDS), help="navigate in a simulated world, and get its map")


def with_navigation(stack: Stack, args: argparse.Namespace, legs: Legs, factory: str) -> Stack:
    """The stack as it is, unless the options ask for more."""
    if not (args.navigate or args.navigation_policy or args.world):
        return stack
    if args.world and args.sim != "mujoco":
        raise InputError("--world is built around the stand-in in MuJoCo; give --sim mujoco")
    shipped = legs.shipped_policy(args.world == w.DRIBBLE)
    policy = Policy.load(args.navigation_policy or shipped)
    stack = with_navigator(stack, policy, legs, factory)
    if args.world and is_dribbler(policy) != (args.world == w.DRIBBLE):
        raise InputError(
            f"{policy.source} was trained for {policy.info.task}, and cannot see the world "
            f"{args.world}; leave out --navigation-policy, or choose another world"
        )
    return with_sensor(stack, args.world) if args.world else stack


def with_sensor(stack: Stack, world: str) -> Stack:
    parameters = (
        fixed("world", world, "Its kind", choices=(world,)),
        fixed("world_seed", 0, "Which of that kind", span=(0, 2**31)),
        fixed("lcm_url", "", "Where the stand-in is"),
    )
    factory = "poise.navigation.sensor:Sensor"
    return stack.with_node(
        NodeSpec(name=SENSOR, factory=factory, parameters=parameters, own_process=True)
    )


def sensor_values(stack: Stack) -> dict[str, Any] | None:
    return next((node.values for node in stack.nodes if node.name == SENSOR), None)


def layout_of(values: Mapping[str, Any]) -> w.Layout:
    """From the sensor's parameters, or from options of the same names."""
    return w.WORLDS[values["world"]](np.random.default_rng(values["world_seed"]))


def world_words(stack: Stack) -> list[str]:
    """The options that give a stand-in or a viewer the world of a stack's sensor."""
    values = sensor_values(stack)
    return [f"--world={values['world']}", f"--world-seed={values['world_seed']}"] if values else []


def add_world_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--world", choices=list(w.WORLDS))
    parser.add_argument("--world-seed", type=int, default=0, metavar="N")
