"""`poise run pendulum`."""

import argparse
import json
from pathlib import Path

from poise.commands.run import shows_window
from poise.robots.pendulum import doctor
from poise.stand_ins import require_mujoco
from poise.viewer import start_viewer
from poise_core.errors import InputError
from poise_core.pendulum.observer import rig_of
from poise_core.pendulum.rig import load_rig
from poise_core.policy import Policy
from poise_core.settings import configured
from poise_ros.children import Children
from poise_ros.pendulum.stack import parse_rig, pendulum_stack
from poise_ros.stack import DRIVER, Stack
from poise_sim.pendulum.stand_in import Simulation


def configure(parser: argparse.ArgumentParser) -> None:
    doctor.configure(parser)
    add = parser.add_argument
    add("--excite", action="store_true", help="shake the hanging links, for `poise identify`")
    add(
        "--stand-in",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"change the stand-in's {', '.join(Simulation.model_fields)}",
    )


def describe(args: argparse.Namespace, policy: Policy) -> Stack:
    if doctor.named_ports(args) and args.sim:
        raise InputError("give --sim or the ports, not both: a stand-in has ports of its own")
    if args.stand_in and not args.sim:
        raise InputError("--stand-in is for a simulation; add --sim mujoco")
    return pendulum_stack(policy, load_rig(args.rig) if args.rig else rig_of(policy), args.excite)


def connect(args: argparse.Namespace, stack: Stack, children: Children) -> Stack:
    ports = doctor.named_ports(args)
    if not ports and not args.sim:
        raise InputError("say what to drive: --sim mujoco, or a rig with --port and --encoder-port")
    port, encoder_port = ports or _start_stand_in(args, stack, children)
    return stack.with_values({"port": port, "encoder_port": encoder_port})


def _start_stand_in(args: argparse.Namespace, stack: Stack, children: Children) -> tuple[str, str]:
    require_mujoco()
    rig = parse_rig(stack.node(DRIVER).values["rig"])
    settings = configured(Simulation(rig=rig), None, args.stand_in).model_dump(mode="json")
    words = [f"--sim={args.sim}", *(f"--set={k}={json.dumps(v)}" for k, v in settings.items())]
    child = children.start("the stand-in rig", "poise.robots.pendulum.stand_in", *words)
    folder = Path(child.wait_ready())
    if shows_window(args):
        words = [json.dumps(settings["rig"]), str(folder)]
        start_viewer(children, "poise.robots.pendulum.viewer", *words)
    return str(folder / "drive"), str(folder / "encoders")
