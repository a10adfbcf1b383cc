"""The pendulum's stack and its stand-in, joined by real pseudo-terminals, on one manual clock."""

import numpy as np

from lockstep import Lockstep
from poise.robots.pendulum.plants import make_plant
from poise_core.pendulum import dynamics
from poise_core.pendulum.observer import rig_of
from poise_core.pendulum.plant import state_of
from poise_core.policy import Policy
from poise_core.rotation import wrapped
from poise_ros.bags.origin import with_recorder
from poise_ros.pendulum.stack import pendulum_stack
from poise_sim.pendulum.stand_in import TICK_S, Simulation, StandIn


def stand_in(folder, rig, sim="mujoco", **settings):
    plant = make_plant(sim, rig, 1, TICK_S, end_stops=True)
    return StandIn(plant, Simulation(rig=rig, **settings), folder)


class Pendulum(Lockstep):
    """`rig` is what the stack is told, and `true_rig` what the stand-in is."""

    def __init__(
        self, folder, policy="pendulum", rig=None, true_rig=None, excite=False, bag=None, **settings
    ):
        policy = Policy.load(policy)
        rig = rig or rig_of(policy)
        self.rig = stand_in(folder, true_rig or rig, **settings)
        ports = {"port": str(folder / "drive"), "encoder_port": str(folder / "encoders")}
        stack = pendulum_stack(policy, rig, excite).with_values(ports)
        super().__init__(with_recorder(stack, bag) if bag else stack, TICK_S)
        self.furthest_m = 0.0
        self.devices += [self.rig.step, self._watch]

    def __exit__(self, *_):
        super().__exit__()
        self.rig.close()

    @property
    def reason(self):
        return self.driver.safety.reason

    @property
    def tilt_rad(self):
        """Of the link that is furthest from upright."""
        position = np.hsplit(dynamics.from_vertical(state_of(self.rig.plant)), 2)[0]
        return np.abs(wrapped(position[0, 1:])).max()

    def arm(self):
        self.run(2.1)
        answer = self.call("arm")
        assert answer.success, answer.message
        self.run_until("active")

    def steady(self):
        """As a hand would: the links hang still, with the cart at mid-rail."""
        plant = self.rig.plant
        rest = dynamics.hanging(plant.position.size - 1)[None]
        plant.reset(np.zeros(1, int), *np.hsplit(rest, 2))

    def stall(self, seconds):
        """The rig goes on while the stack does not."""
        for _ in range(round(seconds / TICK_S)):
            self.clock.now_s += TICK_S
            self.rig.step()

    def holds(self, seconds):
        """Whether it stays active and upright for that long."""
        for _ in range(round(seconds / 0.1)):
            self.run(0.1)
            if self.state != "active" or self.tilt_rad > 0.2:
                return False
        return True

    def _watch(self):
        self.furthest_m = max(self.furthest_m, abs(self.rig.plant.position[0, 0]))
