"""Training samples a second on one core, for each robot and simulator, beside bare Gazebo.

Bare Gazebo is the very same requests, played to the same world inside one process: no node, no
socket, no task and no learner.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

# The task, changes to its default recipe, and the iterations to run first and then to time.
# The pendulum has a sixteenth of its usual round. After a colon comes another number of robots.
CASES: dict[str, tuple[dict[str, Any], int, int]] = {
    "go1": ({"task": {"robots": 64}, "gentle_samples": 0}, 1, 3),
    "pendulum": ({"episodes": 16, "updates": 156, "guesses": 8}, 0, 1),
    "quadcopter-linear": ({}, 1, 6),
    "quadcopter-linear:32": ({"starts": 32}, 1, 3),
}
PROGRESS = 0.8  # where the Go1 has its final timestep
MARK = 255  # in a recording: time from here


def processor_s() -> float:
    """Spent by this process and its running nodes. On one idle core that is the wall time."""
    ticks = 0
    for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        ticks += sum(map(int, Path(f"/proc/{child}/stat").read_text().split()[13:15]))
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def train(task: str, sim: str | None, learned: dict[str, Any], log: Any) -> tuple[int, float]:
    from poise.robots import robot_module
    from poise_core.settings import changed

    changes, untimed, timed = CASES[task]
    task = task.partition(":")[0]
    recipe = next(iter(robot_module(task.partition("-")[0], "train").RECIPES[task].values()))
    trainer = recipe.build(changed(recipe.settings, changes, task), sim, 0)
    if task == "pendulum":  # it plans once, on its own model
        if not learned:
            trainer.iterate(0.0)
            learned |= trainer.state_dict()
        trainer.load_state_dict(learned)
    for _ in range(untimed):
        trainer.iterate(PROGRESS)
    log.append((MARK, b""))
    began = processor_s()
    samples = sum(trainer.iterate(PROGRESS)[0] for _ in range(timed))
    return samples, processor_s() - began


def compare(task: str) -> None:
    from poise.gazebo.nodes import environment, find_gazebo
    from poise_sim.gazebo.channel import Channel

    log: list[tuple[int, bytes]] = []
    send, learned, rates = Channel.send, {}, {}
    for sim in {"go1": ["mujoco"], "pendulum": [None]}.get(task, [None, "mujoco"]):
        samples, seconds = train(task, sim, learned, [])
        rates[sim or "own plant"] = samples / seconds
    Channel.send = lambda self, *request: (log.append(request), send(self, *request))
    samples, seconds = train(task, "gazebo", learned, log)
    Channel.send = send
    rates["gazebo"] = samples / seconds

    import numpy as np

    prefix = find_gazebo()
    python = prefix / "bin" / "python" if prefix else sys.executable
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        payloads = b"".join(payload for _, payload in log)
        sizes = [(kind, len(payload)) for kind, payload in log]
        np.savez(file.name, sizes=sizes, payloads=np.frombuffer(payloads, np.uint8))
        command = [python, __file__, "--bare", file.name]
        output = subprocess.check_output(command, env=environment(prefix), text=True)
    rates["bare gazebo"] = samples / float(output.split()[-1])
    figures = ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items())
    print(f"{task}: {figures}; {rates['gazebo'] / rates['bare gazebo']:.0%} of bare", flush=True)


def bare(path: str) -> None:
    sys.path += map(str, (Path(__file__).parents[1] / "ros2_ws" / "src").iterdir())
    import json

    import numpy as np

    from poise_sim.gazebo.world import World

    with np.load(path) as file:
        kinds, sizes = file["sizes"].T.tolist()
        payloads = [part.tobytes() for part in np.split(file["payloads"], np.cumsum(sizes)[:-1])]
    world = World(**json.loads(payloads[0])["world"])
    for kind, payload in zip(kinds[1:], payloads[1:], strict=True):
        if kind == MARK:
            began = processor_s()
        else:
            world.answer(kind, payload)
    print(processor_s() - began, flush=True)
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=CASES)
    parser.add_argument("--bare", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.bare:
        bare(args.bare)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    for task in [args.task] if args.task else CASES:
        compare(task)


if __name__ == "__main__":
    main()
