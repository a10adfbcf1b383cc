"""The rows of `make bench` that come from the other scripts here, read from what those print."""

import math
import os
import re
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from command_rows import SEED
from measuring import Figure, Row, SkippedError, last_words, python

from poise.gazebo.nodes import find_gazebo
from poise_core.errors import InputError

NUMBER = r"([\d.,]*\d)"


class Script:
    def __init__(self, name: str, *words: object) -> None:
        self._done = python(Path(__file__).with_name(f"{name}.py"), *words)
        self.output = self._done.stdout

    def numbers(self, pattern: str) -> list[float]:
        """What stands in the place of `#`, in every match."""
        found = re.findall(pattern.replace("#", NUMBER), self.output)
        if not found or "Traceback" in self._done.stderr:
            raise last_words(self._done)
        return [float(text.replace(",", "")) for text in found]

    def number(self, pattern: str) -> float:
        return self.numbers(pattern)[-1]


def needs(module: str) -> None:
    if not find_spec(module):
        raise SkippedError("needs the bench extra")


def latency(_folder: Path, size: float) -> Figure:
    script = Script("go1_latency", f"--seconds={60 * size}")
    return Figure(script.number("median # ms"), "ms", f"p99 {script.number('p99 # ms'):g} ms")


def inference(_folder: Path, size: float) -> Figure:
    script = Script("inference", f"--steps={max(50, round(500 * size))}")
    peer = Figure(script.number("paper, TorchScript +#"), "us", "TorchScript")
    return Figure(script.number("paper, Poise +#"), "us", peer=peer)


def go1_stops(_folder: Path, size: float) -> Figure:
    script = Script("damping", f"--trials={math.ceil(20 * size)}")
    script.number("bridge, SIGSTOP: median #")  # or it did not get to the end
    return Figure(max(script.numbers("worst # ms")), "ms")


def pendulum_stops(_folder: Path, size: float) -> Figure:
    script = Script("pendulum_stops", f"--runs={math.ceil(3 * size)}")
    return Figure(max(script.numbers("after # ms")), "ms")


def go1_learning(folder: Path, size: float) -> Figure:
    needs("rsl_rl")
    sizes = f"--samples={round(7_000_000 * size)}", f"--seeds={math.ceil(3 * size)}"
    script = Script("go1_training", *sizes, f"--out={folder}/go1-learning")

    def scores(who: str) -> list[list[float]]:
        return [script.numbers(f"{who}.* {part}") for part in ("schedule #%", "error # m/s")]

    seconds, (match, error) = max(script.numbers(r"poise, seed \d+ +# s")), scores("poise")
    ours = Figure(seconds, "s", f"{min(match):g} %, {max(error):g} m/s")
    if "rsl_rl takes" not in script.output:
        return ours._replace(note=f"not deployable: {ours.note}")
    match, error = scores("rsl_rl")
    stopped = "stopped at " * ("more than" in script.output)
    note = f"rsl_rl, {stopped}{match[-1]:g} %, {error[-1]:g} m/s"
    return ours._replace(peer=Figure(script.number("rsl_rl +# s"), "s", note))


def quadcopter_learning(_folder: Path, size: float) -> Figure:
    needs("stable_baselines3")
    if size < 1:
        raise SkippedError("it has one size")
    ours = Script("quadcopter_training", "neural", "--seeds", SEED)
    seconds = ours.number(": # s")
    if "missed: nothing" not in ours.output:
        return Figure(seconds, "s", "short of the targets")
    peer = Script("quadcopter_sb3", f"--seconds={6 * seconds}", f"--seed={SEED}")
    if "missed: nothing" in peer.output:
        peer_s, note = peer.numbers(r"(?m)^# s, .*missed: nothing")[0], "Stable-Baselines3"
    else:
        peer_s, note = peer.number(r"(?m)^# s,"), "Stable-Baselines3, stopped short of them"
    return Figure(seconds, "s", peer=Figure(peer_s, "s", note))


def sac_updates(_folder: Path, size: float) -> Figure:
    needs("stable_baselines3")
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        script = Script("sac_updates", f"--turns={math.ceil(5 * size)}")
    peer = Figure(script.number("Stable-Baselines3: #"), "updates/s", "Stable-Baselines3")
    return Figure(script.number("paper, VER off: #"), "updates/s", peer=peer)


def gazebo(task: str, _folder: Path, _size: float) -> Figure:
    try:
        find_gazebo()
    except InputError:
        raise SkippedError("needs `make gazebo`") from None
    script = Script("gazebo_speed", f"--task={task}")
    peer = Figure(script.number("bare gazebo #"), "samples/s", "bare Gazebo")
    return Figure(script.number(", gazebo #"), "samples/s", peer=peer)


ROWS = {
    "latency/go1": Row(latency, "state to command, 60 s", False, at_most=1.5),
    "inference/go1": Row(inference, "the paper's networks", False, times_peer=3),
    "stop/go1": Row(go1_stops, "limp after a kill or a hang, worst", False, at_most=100),
    "stop/pendulum": Row(pendulum_stops, "no force after the same, worst", False, at_most=100),
    "learning/go1": Row(
        go1_learning, "to a deployable policy, worst of 3 seeds", False, times_peer=2
    ),
    "learning/quadcopter": Row(quadcopter_learning, "to its five targets", False, times_peer=2),
    "learning/sac": Row(sac_updates, "the paper's networks, one thread", False, times_peer=2),
    **{
        f"gazebo/{task}": Row(partial(gazebo, task), "training on one core", False, times_peer=0.7)
        for task in ("go1", "pendulum", "quadcopter-linear")
    },
}
