"""`poise run biped`."""

import argparse

from poise.commands.run import shows_window
from poise.navigation.stack import add_options, with_navigation
from poise.stand_ins import private_url
from poise.viewer import start_viewer
from poise_core.biped.legs import BIPED_LEGS
from poise_core.errors import InputError
from poise_core.policy import Policy
from poise_ros.biped.stack import NAVIGATOR_FACTORY, biped_stack
from poise_ros.children import Children
from poise_ros.stack import Stack

_HERE = "poise.robots.biped"


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser)


def describe(args: argparse.Namespace, policy: Policy) -> Stack:
    driver = f"{_HERE}.stand_in:{'WorldDriver' if args.world else 'OpenGroundDriver'}"
    stack = biped_stack(policy, driver, args.sim or "mujoco")
    return with_navigation(stack, args, BIPED_LEGS, NAVIGATOR_FACTORY)


def connect(args: argparse.Namespace, stack: Stack, children: Children) -> Stack:
    if not args.sim:
        raise InputError("the biped exists only in simulation; give --sim mujoco or --sim gazebo")
    if args.world:
        stack = stack.with_values({"lcm_url": private_url()})
    if shows_window(args):
        start_viewer(children, f"{_HERE}.viewer", stack.model_dump_json())
    return stack
