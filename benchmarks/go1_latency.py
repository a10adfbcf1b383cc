"""From a Go1's LCM state to the command that answers it, through the whole graph.

This process is the robot. It numbers its states, and times each command against the state that
it names. Further options go to `poise run go1`, such as --processes or --record BAG.
"""

import argparse
import select
import subprocess
import sys
import time

import numpy as np
from measuring import processor_seconds

from poise.robots.go1.plants import make_plant
from poise.stand_ins import private_url
from poise_core.go1 import wire
from poise_core.go1.constants import KD_NM_S_RAD
from poise_core.go1.link import drain, open_lcm
from poise_sim.go1.stand_in import TICK_S, StandIn

WARM_UP_STEPS = 50


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    args, words = parser.parse_known_args()
    url = private_url()
    robot = StandIn(make_plant("mujoco", 1, TICK_S), link := open_lcm(url))
    sent_at, answers = [], []

    def hear(_channel: str, payload: bytes) -> None:
        now, command = time.monotonic(), wire.COMMAND.decode(payload)
        if command.kd[0] == KD_NM_S_RAD:  # the policy's gains
            answers.append((now, now - sent_at[command.id]))

    link.subscribe(wire.COMMAND.name, hear)
    words += [f"--lcm-url={url}", "--arm", "--set=vx=0.5", "--namespace=go1_latency"]
    stack = subprocess.Popen([sys.executable, "-m", "poise", "run", "go1", *words])
    due_at, processor_s = time.monotonic(), None
    try:
        while len(answers) < WARM_UP_STEPS + 50 * args.seconds:
            if stack.poll() is not None or (answers and due_at > answers[-1][0] + 1):
                return 1
            if processor_s is None and len(answers) >= WARM_UP_STEPS:
                processor_s = processor_seconds(stack.pid)
            robot.step()
            legs, body = robot.measure()
            link.publish(wire.BODY.name, wire.BODY.encode(body))
            payload = wire.LEGS.encode(legs._replace(id=len(sent_at)))
            sent_at.append(time.monotonic())
            link.publish(wire.LEGS.name, payload)
            link.publish(wire.STICKS.name, wire.STICKS.encode(robot.sticks))
            due_at += TICK_S
            while (left_s := due_at - time.monotonic()) > 0:
                if select.select([link], [], [], left_s)[0]:
                    drain(link)
        processor_s = processor_seconds(stack.pid) - processor_s
    finally:
        stack.terminate()
        stack.wait()
    times_s, latencies_s = np.transpose(answers[WARM_UP_STEPS:])
    median, p99, longest = 1e3 * np.percentile(latencies_s, [50, 99, 100])
    share = processor_s / np.ptp(times_s)
    print(f"latency: median {median:.2f} ms, p99 {p99:.2f} ms, longest {longest:.2f} ms")
    print(f"rate {1 / np.diff(times_s).mean():.3f} Hz; {share:.1%} of a core")
    return int(median > 1.5 or p99 > 3 or share > 0.25)


if __name__ == "__main__":
    raise SystemExit(main())
