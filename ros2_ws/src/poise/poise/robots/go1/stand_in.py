"""Runs the stand-in Go1 in real time: `python -m poise.robots.go1.stand_in --lcm-url URL`."""

import argparse
from pathlib import Path
from typing import Any

from poise.navigation.stack import add_world_options, layout_of
from poise.robots.go1.plants import make_plant, make_scene
from poise.stand_ins import ticks
from poise_core.errors import InputError
from poise_core.go1.link import ROBOT_URL, open_lcm, parse_url
from poise_core.go1.motors import ActuatorNet
from poise_core.navigation.worlds import Layout
from poise_ros.children import child_main
from poise_sim.go1.stand_in import TICK_S, StandIn

LONGEST_CATCH_UP_S = 0.02  # beyond it the world pauses, as it has had no commands meanwhile


def make_stand_in(
    simulator: str, link: Any, net: ActuatorNet | None, layout: Layout | None
) -> StandIn:
    if layout is None:
        return StandIn(make_plant(simulator, 1, TICK_S), link, actuator=net)
    plant, scenery = make_scene(simulator, 1, TICK_S, layout.ball_xy is not None)
    return StandIn(plant, link, actuator=net, world=(scenery, layout))


def serve(url: str, simulator: str, actuator: Path | None, layout: Layout | None) -> None:
    _, port, ttl = parse_url(url)
    if ttl or port == parse_url(ROBOT_URL)[1]:
        raise InputError(f"a real Go1 could hear {url}; give the stand-in ttl=0 and another port")
    net = ActuatorNet.load(actuator) if actuator else None
    robot = make_stand_in(simulator, open_lcm(url), net, layout)
    for _ in ticks(TICK_S, LONGEST_CATCH_UP_S):
        robot.step()
        robot.publish()


def main() -> None:
    parser = argparse.ArgumentParser(description="A simulated Go1 behind its LCM channels.")
    parser.add_argument("--lcm-url", required=True)
    parser.add_argument("--sim", default="mujoco")
    parser.add_argument("--actuator", type=Path, metavar="FILE")
    add_world_options(parser)
    args = parser.parse_args()
    serve(args.lcm_url, args.sim, args.actuator, layout_of(vars(args)) if args.world else None)


if __name__ == "__main__":
    child_main(main)
