"""The rows of `make bench` that time a command. Their inputs are drawn afresh in every run."""

import json
import math
import os
import random
import statistics
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from measuring import (
    FailedError,
    Figure,
    Row,
    SkippedError,
    Timed,
    last_words,
    poise,
    processor_seconds,
    python,
    resident_mb,
    running,
)
from slider import SLIDERS, slider_to_motors

from poise.cli import COMMANDS

SEED = random.randrange(100, 900_000)
RUN_S = 10
ROBOTS = {"go1": ["--set=vx=0.5"], "pendulum": [], "quadcopter": [], "biped": ["--set=vx=0.5"]}
# The setting that gives a task's size, and its usual value.
TRAINING = {
    "biped": ("samples", 150_000),
    "go1": ("samples", 150_000),
    "go1-navigate": ("samples", 50_000),
    "pendulum": ("rounds", 1),
    "quadcopter": ("samples", 6_000_000),
    "quadcopter-linear": ("episodes", 100),
}
# The Go1's stages then have the shares that they have in a whole run.
SCALING = {"go1": ["--set=gentle_samples=0"], "biped": [], "quadcopter": []}
SCALING_SIZE = 3
EVALUATION = {
    "biped": ("episodes", 20),
    "pendulum": ("episodes", 100),
    "quadcopter": ("flights", 1000),
    "quadcopter-linear": ("flights", 1000),
}


def sized(setting: tuple[str, int], size: float) -> str:
    return f"--set={setting[0]}={math.ceil(setting[1] * size)}"


def tries(size: float) -> range:
    return range(math.ceil(5 * size))


def help_text(_folder: Path, size: float) -> Figure:
    return Figure(statistics.median(poise("--help").seconds for _ in tries(size)), "s")


def slowest_help(_folder: Path, size: float) -> Figure:
    seconds, name = max(
        (statistics.median(poise(name, "--help").seconds for _ in tries(size)), name)
        for name in COMMANDS
    )
    return Figure(seconds, "s", name)


def ready(robot: str, _folder: Path, size: float) -> Figure:
    def seconds() -> float:
        began_s = time.perf_counter()
        with running(robot) as stack:
            stack.reach("starting")
            return time.perf_counter() - began_s

    return Figure(statistics.median(seconds() for _ in tries(size)), "s")


@cache
def recorded(robot: str, folder: Path, size: float) -> tuple[Path, Figure]:
    """A bag, and what the stack, its stand-in and its recorder took to make it."""
    bag, seconds = folder / f"{robot}-{size}.bag", RUN_S * size
    with running(robot, *ROBOTS[robot], f"--record={bag}") as stack:
        stack.reach("active")
        before_s = processor_seconds(pid := stack.process.pid)
        time.sleep(seconds)
        share, memory_mb = (processor_seconds(pid) - before_s) / seconds, resident_mb(pid)
        stack.process.terminate()
        output = stack.process.communicate()[0]
    if stack.process.returncode:
        raise FailedError(output.strip().rpartition("\n")[2])
    return bag, Figure(100 * share, "% of a core", f"{memory_mb:.0f} MB")


def run(robot: str, folder: Path, size: float) -> Figure:
    return recorded(robot, folder, size)[1]


def on_bag(command: str, robot: str, folder: Path, size: float) -> Figure:
    return poise(command, recorded(robot, folder, size)[0]).figure


@cache
def trained(task: str, folder: Path, size: float) -> tuple[Path, Timed]:
    out = folder / f"{task}-{size}.run"
    return out, poise("train", task, f"--out={out}", f"--seed={SEED}", sized(TRAINING[task], size))


def train(task: str, folder: Path, size: float) -> Figure:
    return trained(task, folder, size)[1].figure


def report_run(folder: Path, size: float) -> Figure:
    return poise("report", trained("quadcopter-linear", folder, size)[0]).figure


@cache
def samples_a_second(task: str, cores: int, ranks: bool, folder: Path, size: float) -> float:
    out = folder / f"{task}-{ranks}-{cores}.run"
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    words = [*torchrun, f"--nproc-per-node={cores}"] * ranks
    words += ["-m", "poise", "train", task, f"--out={out}", f"--seed={SEED}", *SCALING[task]]
    if (done := python(*words, sized(TRAINING[task], SCALING_SIZE * size), cores=cores)).returncode:
        raise last_words(done)
    spent = json.loads((out / "curves.jsonl").read_text().splitlines()[-1])
    return spent["samples"] / spent["seconds"]


def two_cores(task: str, ranks: bool, folder: Path, size: float) -> Figure:
    if len(os.sched_getaffinity(0)) < 2:
        raise SkippedError("needs two cores")
    one = Figure(samples_a_second(task, 1, False, folder, size), "samples/s", "Poise on one core")
    return Figure(samples_a_second(task, 2, ranks, folder, size), "samples/s", peer=one)


def whole_run(task: str, folder: Path, size: float) -> Figure:
    if size != 1:
        raise SkippedError("it has one size")
    return poise("train", task, f"--out={folder}/{task}.whole", f"--seed={SEED}").figure


def evaluate(task: str, _folder: Path, size: float) -> Figure:
    quick = ["--quick"] * (task == "biped")  # or pushes and styles, of one size, would dominate
    return poise("eval", task, f"--seed={SEED}", *quick, sized(EVALUATION[task], size)).figure


def evaluate_fixed(task: str, options: list[str], _folder: Path, size: float) -> Figure:
    if size < 1 and not options:
        raise SkippedError("it has one size")
    return poise("eval", task, f"--seed={SEED}", *options).figure


def import_run(folder: Path, size: float) -> Figure:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from wtw_runs import released_config, stack, write_run

    frames = math.ceil(30 * size)
    networks = stack(70 * frames, 256, 128, 2), stack(70 * frames + 2, 512, 256, 128, 12)
    source = write_run(folder / f"{size}.wtw", released_config(frames), *networks)
    return poise("import", source, f"--out={source}.onnx").figure


def fit_actuator(folder: Path, size: float) -> Figure:
    """Twelve joints at 50 Hz, whose motors saturate and have friction."""
    rng, time_s = np.random.default_rng(SEED), np.arange(0, max(30 * size, 2), 0.02)
    rate_rad_s, phase_rad = rng.uniform(1, 20, (2, 12, 1))
    angle_rad = rate_rad_s * time_s + phase_rad
    position, velocity = 0.4 * np.sin(angle_rad), 0.4 * rate_rad_s * np.cos(angle_rad)
    error = rng.normal(0, 0.15, position.shape)
    torque = 8 * np.tanh((20 * error - 0.5 * velocity) / 8) - 0.2 * np.sign(velocity)
    torque += rng.normal(0, 0.1, torque.shape)
    names = [f"{kind}_{j}" for kind in ("q", "qd", "q_des", "tau_est") for j in range(12)]
    rows = np.vstack([time_s, position, velocity, position + error, torque]).T
    log = folder / f"{size}.csv"
    np.savetxt(log, rows, "%.4f", ",", header=",".join(["time", *names]), comments="")
    return poise("fit-actuator", log, f"--out={log}.npz").figure


_BAG = f"a bag of {RUN_S} s"
ROWS = {
    "help/poise": Row(help_text, "median of 5", False, at_most=0.3),
    "help/commands": Row(slowest_help, "the slowest command's", False),
    **{f"ready/{r}": Row(partial(ready, r), "median of 5", False, at_most=3) for r in ROBOTS},
    **{f"run/{r}": Row(partial(run, r), f"{RUN_S} s, simulated and recorded") for r in ROBOTS},
    **{f"slider/{r}": Row(partial(slider_to_motors, r), "20 changes a second") for r in SLIDERS},
    **{f"replay/{r}": Row(partial(on_bag, "replay", r), _BAG) for r in ROBOTS},
    **{f"report/{r}": Row(partial(on_bag, "report", r), _BAG) for r in ROBOTS},
    "report/training": Row(report_run, "100 iterations"),
    **{f"train/{t}": Row(partial(train, t), f"{n:,} {of}") for t, (of, n) in TRAINING.items()},
    **{
        f"two-cores/{task}/{'ranks' if ranks else 'threads'}": Row(
            partial(two_cores, task, ranks),
            f"{SCALING_SIZE} times train/{task}",
            False,
            times_peer=1.7,
        )
        for task, ranks in (("go1", False), ("go1", True), ("biped", False), ("quadcopter", True))
    },
    "learning/pendulum": Row(partial(whole_run, "pendulum"), "the guided recipe", False),
    "learning/quadcopter-linear": Row(
        partial(whole_run, "quadcopter-linear"), "300 episodes", False
    ),
    "eval/go1/quick": Row(partial(evaluate_fixed, "go1", ["--quick"]), "64 episodes", False),
    "eval/go1-pillars": Row(
        partial(evaluate_fixed, "go1-pillars", ["--quick"]), "10 worlds", False
    ),
    "eval/go1/whole": Row(partial(evaluate_fixed, "go1", []), "1,000 episodes, and feats", False),
    **{f"eval/{t}": Row(partial(evaluate, t), f"{n:,} {of}") for t, (of, n) in EVALUATION.items()},
    "import/go1": Row(import_run, "Walk These Ways' networks"),
    "fit-actuator/go1": Row(fit_actuator, "12 joints for 30 s"),
}
