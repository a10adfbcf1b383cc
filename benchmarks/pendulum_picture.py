"""Draw the shipped policy's swing-up, with encoder counts and 5 ms of delay.

python benchmarks/pendulum_picture.py docs/images/pendulum.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from poise_core.pendulum.observer import rig_of
from poise_core.pendulum.rig import PERIOD_S
from poise_core.policy import Policy
from poise_core.rotation import wrapped
from poise_learn.pendulum.conditions import Conditions
from poise_learn.pendulum.task import SwingUp
from poise_sim.pendulum.plant import PendulumPlant

STEPS, PANELS, STEPS_APART = 200, 7, 20


def main(path: str) -> None:
    policy = Policy.load("pendulum")
    rig, conditions = rig_of(policy), Conditions(delay_s=(0.005, 0.005))
    task = SwingUp(PendulumPlant(rig, 1), rig, policy.info, conditions, np.random.default_rng(0))
    rows = []
    for _ in range(STEPS):
        action = policy.act(task.observation)
        rows.append([*task.plant.position[0], policy.info.action.command(action).item()])
        task.step(action)
    cart_m, *joints, force_n = np.array(rows).T
    angles = np.cumsum(joints, axis=0)
    bars = np.array([[link.length_m] for link in rig.links]) * (
        np.sin(angles) + 1j * np.cos(angles)
    )
    points = np.cumsum([cart_m, *bars], axis=0)

    figure = Figure((10, 4.4), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(1.1, 1))
    for panel, axes in enumerate(top.subplots(1, PANELS)):
        now = panel * STEPS_APART
        axes.plot([-rig.rail_m, rig.rail_m], [0, 0], color="0.7", lw=1)
        for step in range(max(now - STEPS_APART + 2, 0), now + 1, 2):
            for link in range(len(rig.links)):
                ends, alpha = points[link : link + 2, step], 1 if step == now else 0.15
                axes.plot(ends.real, ends.imag, color=f"C{link}", lw=2.5, alpha=alpha)
        axes.plot(cart_m[now], 0, "s", color="0.2", ms=7)
        axes.set(xlim=(-0.62, 0.62), ylim=(-0.7, 0.7), aspect=1, title=f"{now * PERIOD_S:.1f} s")
        axes.set_axis_off()
    time_s, (left, right) = np.arange(STEPS) * PERIOD_S, bottom.subplots(1, 2)
    for link, angle in enumerate(angles):
        left.plot(time_s, np.degrees(np.abs(wrapped(angle))), label=f"link {link + 1}")
    left.set(xlabel="time, s", ylabel="from upright, degrees")
    left.legend(frameon=False)
    right.step(time_s, force_n, color="0.2", where="post")
    right.set(xlabel="time, s", ylabel="force, N", ylim=(-10.5, 10.5))
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    main(sys.argv[1])
