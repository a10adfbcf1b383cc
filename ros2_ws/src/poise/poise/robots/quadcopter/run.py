"""`poise run quadcopter`."""

import argparse
import importlib.util
import math

from poise.commands.run import shows_window
from poise.viewer import start_viewer
from poise_core.errors import InputError
from poise_core.policy import Policy
from poise_ros.children import Children
from poise_ros.quadcopter.stack import AUTOPILOT, quadcopter_stack
from poise_ros.stack import DRIVER, NodeSpec, Parameter, Stack, fixed, slider

_HERE = "poise.robots.quadcopter"
_STAND_IN_PARAMETERS = (
    AUTOPILOT,
    slider("payload", 0.0, (0.0, 1.0), "At the centre of mass, kg"),
    slider("wind_east", 0.0, (-10.0, 10.0), "Toward the east, m/s"),
    slider("wind_north", 0.0, (-10.0, 10.0), "Toward the north, m/s"),
    slider("battery", 1.0, (0.0, 1.0), "The charge that is reported"),
    slider("odometry_rate", 30.0, (0.0, 100.0), "Hz; 0 stops it"),
    Parameter(name="pilot_mode", value="", description="Change the mode as a pilot would"),
    fixed("heading", 0.0, "From east to north, rad", span=(-math.tau, math.tau)),
    fixed("start_height", 0.0, "Above 0 it starts in a hover, m", span=(0.0, 100.0)),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mavros", metavar="NS", help="fly the vehicle behind it, e.g. /mavros")


def describe(args: argparse.Namespace, policy: Policy) -> Stack:
    if args.sim and args.mavros is not None:
        raise InputError("give --sim or --mavros, not both: a stand-in has topics of its own")
    stack = quadcopter_stack(policy)
    return with_stand_in(stack, args.sim, has_mavros_msgs()) if args.sim else stack


def connect(args: argparse.Namespace, stack: Stack, children: Children) -> Stack:
    if not args.sim:
        return stack.with_values({"mavros": mavros_namespace(stack, args.mavros)})
    if stack.node(DRIVER).values["mavros"] not in ("", "mavros"):
        raise InputError(
            "with --sim the driver talks to the stand-in; name a vehicle with --mavros"
        )
    if shows_window(args):
        start_viewer(children, f"{_HERE}.viewer", stack.model_dump_json())
    return stack


def has_mavros_msgs() -> bool:
    return importlib.util.find_spec("mavros_msgs") is not None


def mavros_namespace(stack: Stack, given: str | None) -> str:
    if not given:
        raise InputError("say what to fly: --sim mujoco, or a vehicle with --mavros /mavros")
    namespace = stack.with_namespace(given).namespace
    if not has_mavros_msgs():
        raise InputError(
            "--mavros needs the package mavros_msgs; install it "
            "(`apt install ros-$ROS_DISTRO-mavros`) and source your ROS 2 installation"
        )
    return namespace


def with_stand_in(stack: Stack, sim: str, through_mavros: bool) -> Stack:
    simulator = fixed("sim", sim, "Its simulator")
    stand_in = NodeSpec(
        name="stand_in",
        factory=f"{_HERE}.stand_in:StandInNode",
        parameters=(simulator, *_STAND_IN_PARAMETERS),
        beside_driver=True,
    )
    nodes = {node.name: node for node in stack.nodes}
    if through_mavros:
        factory = f"{_HERE}.mavros_stand_in:MavrosStandInNode"
        stand_in = stand_in.model_copy(update={"factory": factory, "own_process": True})
    else:
        factory = f"{_HERE}.stand_in:DirectDriverNode"
        nodes[DRIVER] = nodes[DRIVER].model_copy(update={"factory": factory})
    stack = stack.model_copy(update={"nodes": (stand_in, *nodes.values())})
    return stack.with_values({"mavros": "mavros" if through_mavros else ""})
