"""Runs the stand-in rig in real time: `python -m poise.robots.pendulum.stand_in`."""

import argparse
import os
import signal
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from poise.robots.pendulum.plants import make_plant
from poise.stand_ins import ticks
from poise_core.pendulum.rig import load_rig
from poise_core.settings import configured
from poise_ros.children import READY_FD, child_main
from poise_sim.pendulum.stand_in import TICK_S, TRUTH_FILE, Simulation, StandIn

LONGEST_CATCH_UP_S = 0.05


def serve(simulator: str, settings: Simulation, folder: Path) -> None:
    plant = make_plant(simulator, settings.rig, 1, TICK_S, end_stops=True)
    truth = np.memmap(folder / TRUTH_FILE, float, "w+", shape=1 + plant.position.size)
    with closing(StandIn(plant, settings, folder)) as rig:
        if READY_FD not in os.environ:
            print(
                f"--port {rig.drive_cable.path} --encoder-port {rig.encoder_cable.path}", flush=True
            )
        for behind in ticks(TICK_S, LONGEST_CATCH_UP_S, str(folder)):
            rig.step(behind)
            truth[:-1], truth[-1] = plant.position[0], rig.force_n


def main() -> None:
    parser = argparse.ArgumentParser(description="A simulated pendulum behind two serial ports.")
    parser.add_argument("--sim", default="mujoco")
    names = ", ".join(Simulation.model_fields)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=names)
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder is removed
    settings = configured(Simulation(rig=load_rig()), None, args.set)
    with tempfile.TemporaryDirectory(prefix="poise-") as folder:
        serve(args.sim, settings, Path(folder))


if __name__ == "__main__":
    child_main(main)
