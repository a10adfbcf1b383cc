"""The biped's real nodes, on a clock that the test moves."""

import argparse

import numpy as np

from lockstep import Lockstep
from poise.commands import run
from poise.stand_ins import private_url
from poise_core.biped.kinematics import measure


class Biped(Lockstep):
    def __init__(self, *words):
        parser = argparse.ArgumentParser()
        run.configure(parser)
        args = parser.parse_args(["biped", *words])
        stack = run.describe(args).with_values({"lcm_url": private_url()} if args.world else {})
        super().__init__(stack, tick_s=1 / 30)

    @property
    def body(self):
        return measure(self.driver.plant.position, self.driver.plant.velocity)

    def start(self):
        self.run(0.2)
        assert self.call("arm").success
        self.run_until("active")

    def mean_lean_rad(self, **styles):
        assert self.set("behavior_server", **styles).successful
        self.run(1)
        return np.mean([self.run(1 / 30) or self.body.lean_rad for _ in range(15)])
