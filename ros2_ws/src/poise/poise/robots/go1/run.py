"""`poise run go1`."""

import argparse
from pathlib import Path

from poise.commands.run import shows_window
from poise.navigation.stack import add_options, with_navigation, world_words
from poise.stand_ins import private_url, require_mujoco
from poise.viewer import start_viewer
from poise_core.errors import InputError
from poise_core.go1.legs import GO1_LEGS
from poise_core.go1.link import ROBOT_URL, local_address, parse_url
from poise_core.go1.motors import ActuatorNet
from poise_core.policy import Policy
from poise_ros.children import Children
from poise_ros.go1.stack import NAVIGATOR_FACTORY, go1_stack
from poise_ros.stack import Stack


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--lcm-url", metavar="URL", help=f"drive the robot behind this bridge, e.g. '{ROBOT_URL}'")
    add("--shadow", action="store_true", help="run the policy, but send no command")
    add("--actuator", type=Path, metavar="FILE", help="an actuator network for the stand-in")
    add_options(parser)


def describe(args: argparse.Namespace, policy: Policy) -> Stack:
    if args.sim and args.lcm_url is not None:
        raise InputError("give --sim or --lcm-url, not both: a stand-in has a channel of its own")
    if args.lcm_url is not None:
        parse_url(args.lcm_url)
    if args.actuator:
        if not args.sim:
            raise InputError("--actuator is for the stand-in; add --sim mujoco")
        ActuatorNet.load(args.actuator)
    stack = go1_stack(policy, hardware=not args.sim)
    return with_navigation(stack, args, GO1_LEGS, NAVIGATOR_FACTORY)


def connect(args: argparse.Namespace, stack: Stack, children: Children) -> Stack:
    if not args.sim and not args.lcm_url:
        raise InputError(
            f"say what to drive: --sim mujoco, or a robot with --lcm-url '{ROBOT_URL}'"
        )
    url = args.lcm_url or _start_stand_in(args, world_words(stack), children)
    stack = stack.with_values({"lcm_url": url})
    return stack.with_values({"shadow": True}) if args.shadow else stack


def _start_stand_in(args: argparse.Namespace, world: list[str], children: Children) -> str:
    url = private_url()
    local_address(url)
    require_mujoco()
    words = [f"--lcm-url={url}", f"--sim={args.sim}", *world]
    words += [f"--actuator={args.actuator}"] if args.actuator else []
    children.start("the stand-in Go1", "poise.robots.go1.stand_in", *words)
    if shows_window(args):
        start_viewer(children, "poise.robots.go1.viewer", url, *world)
    return url
