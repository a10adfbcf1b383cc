"""Time to a deployable four-gait Go1 policy, beside rsl_rl on the same task, inputs and cores.

Needs the `bench` extra. Deployable: every gait has 85 % of its feet on schedule and 0.2 m/s of
speed error at most, over 128 evaluation episodes. Scoring is left out of both times.
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from poise.commands.eval import EVALUATION_SEEDS
from poise.robots.go1.plants import make_plant
from poise_core.go1.constants import HISTORY_FRAMES, PERIOD_S
from poise_core.policy import Policy
from poise_learn.export import export_policy
from poise_learn.go1.distil import Distillation, DistilSettings
from poise_learn.go1.layout import INFO
from poise_learn.go1.task import Go1Task, TaskSettings
from poise_learn.go1.tracking import track
from poise_learn.go1.trial import Bench
from poise_learn.go1.world import Conditions

PLANTS = partial(make_plant, None)
HISTORY = INFO.observation.size


def report(name: str, seconds: float, samples: int, policy: Policy) -> bool:
    bench = Bench(policy, PLANTS, Conditions(), np.random.default_rng(EVALUATION_SEEDS))
    scores = track(bench, 128)
    # A gait in which no robot stays up for a second has no score.
    match, error = scores["contact_match"] or 0, scores["speed_error"] or 9.0
    passed = match >= 0.85 and error <= 0.2
    print(
        f"{name:16} {seconds:5.0f} s {samples / 1e6:5.2f} M samples  on schedule {match:.1%}  "
        f"speed error {error:.3f} m/s  falls {scores['fall_rate'] or 0:.0%}  "
        f"vx to {policy.info.command_ranges['vx'][1]:.1f} m/s  "
        + ("deployable" if passed else "not deployable"),
        flush=True,
    )
    return passed


def ours(folder: Path, samples: int, seed: int) -> float | None:
    command = ["train", "go1", f"--out={folder}", f"--set=samples={samples}", f"--seed={seed}"]
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "poise", *command], check=True, capture_output=True)
    seconds, policy = time.perf_counter() - began, Policy.load(folder)
    passed = report(f"poise, seed {seed}", seconds, policy.info.made_by["samples"], policy)
    return seconds if passed else None


class PeerEnv:
    """Our task as an rsl_rl VecEnv: the actor reads the history, the critic the newest truth."""

    num_actions, max_episode_length, device = 12, 1000, "cpu"

    def __init__(self, robots: int) -> None:
        self.task = Go1Task(TaskSettings(robots=robots), PLANTS, 0, HISTORY_FRAMES)
        self.task.use_substeps(2)  # the cheap physics that our recipe starts on
        self.task.ramp_penalties(0)
        self.num_envs, self.cfg = robots, {}
        self.episode_length_buf = torch.zeros(robots, dtype=torch.long)

    def get_observations(self) -> TensorDict:
        seen = torch.from_numpy(self.task.observation)
        newest = HISTORY - INFO.observation.frame_size
        return TensorDict({"policy": seen[:, :HISTORY], "truth": seen[:, newest:]}, [len(seen)])

    def step(self, actions: torch.Tensor) -> tuple[Any, ...]:
        _, reward, fell, timed_out = self.task.step(actions.numpy())
        extras = {"time_outs": torch.from_numpy(timed_out & ~fell)}
        done = torch.from_numpy(fell | timed_out)
        return self.get_observations(), PERIOD_S * torch.from_numpy(reward), done, extras


def peer(folder: Path, robots: int, limit_s: float) -> float | None:
    """rsl_rl with the settings of its legged examples, scored every two minutes."""
    network = {"class_name": "MLPModel", "hidden_dims": [512, 256, 128], "obs_normalization": True}
    ppo = {"num_learning_epochs": 5, "num_mini_batches": 4, "entropy_coef": 0.01}
    config = {
        "num_steps_per_env": 24,
        "save_interval": 10**9,
        "obs_groups": {"actor": ["policy"], "critic": ["truth"]},
        "actor": {**network, "distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": network,
        "algorithm": {"class_name": "PPO", "schedule": "adaptive", "desired_kl": 0.01, **ppo},
    }
    env, seconds, samples = PeerEnv(robots), 0.0, 0
    with contextlib.redirect_stdout(io.StringIO()):
        runner = OnPolicyRunner(env, config)
    while seconds < limit_s:
        until_s = min(seconds + 120, limit_s)
        while seconds < until_s:
            began = time.perf_counter()
            runner.learn(1)
            seconds, samples = seconds + time.perf_counter() - began, samples + 24 * robots
        info = env.task.policy_info({}).model_copy(update={"estimate_names": ()})
        actor = runner.alg.get_policy().as_onnx()
        if report("rsl_rl", seconds, samples, export_policy(actor, info, folder / "peer.onnx")):
            return seconds
    return None


def profile() -> None:
    """Where an iteration's time goes, at the fine physics step and on one thread."""
    trainer = Distillation(DistilSettings(gentle_samples=0), partial(PLANTS, threads=1), 0)
    trainer.iterate(0.6)
    spent = dict.fromkeys(("physics", "environment step", "actor", "critic", "imitation"), 0.0)

    def timed(name: str, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        began = time.perf_counter()
        result = function(*args, **options)
        spent[name] += time.perf_counter() - began
        return result

    owners = (trainer.task.world.plant, trainer.task, trainer.teacher, trainer.teacher, trainer)
    methods = ("step", "step", "_learn", "_fit_critic", "_imitate")
    for name, owner, method in zip(spent, owners, methods, strict=True):
        setattr(owner, method, partial(timed, name, getattr(owner, method)))
    began = time.perf_counter()
    samples = sum(trainer.iterate(0.6)[0] for _ in range(25))
    for name, seconds in (spent | {"all": time.perf_counter() - began}).items():
        print(f"{name:18} {seconds / samples * 1e6:5.1f} us a sample")
    beginner = spent["environment step"] / spent["physics"]
    # A beginner's falls add resets, which most of a run does not have.
    shipped = Policy.load("go1")
    for steps in (100, 400):  # the first lets them get going
        spent.update(dict.fromkeys(spent, 0.0))
        for _ in range(steps):
            trainer.task.step(shipped.act(trainer.task.history))
    walking = spent["environment step"] / spent["physics"]
    print(f"environment step / physics: {beginner:.2f} at first, {walking:.2f} once it walks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=7_000_000, help="of each of our runs")
    parser.add_argument("--seeds", type=int, default=3, help="0 gives the profile alone")
    parser.add_argument("--peer-robots", type=int, default=1024)
    parser.add_argument("--peer-factor", type=float, default=2.05, help="of our slowest time")
    parser.add_argument("--out", type=Path, help="keep our runs in this folder")
    args = parser.parse_args()
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    profile()
    torch.set_num_threads(cores)
    with tempfile.TemporaryDirectory() as scratch:
        times_s = [
            ours(Path(args.out or scratch, str(n)), args.samples, n) for n in range(args.seeds)
        ]
        if not times_s or None in times_s or not args.peer_factor:
            return
        peer_s = peer(Path(scratch), args.peer_robots, args.peer_factor * max(times_s))
    ratio = f"{peer_s / max(times_s):.1f}" if peer_s else f"more than {args.peer_factor:g}"
    print(f"rsl_rl takes {ratio} times as long")


if __name__ == "__main__":
    main()
