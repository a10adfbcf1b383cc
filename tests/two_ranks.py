"""What tests/learn/test_ranks.py runs as one process, and as each of two ranks."""

import importlib
import itertools
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.run import main as torchrun

from poise.cli import main
from poise_learn import networks, ranks, run
from poise_learn.checkpoint import save_checkpoint
from poise_learn.env import Step
from poise_learn.evolution import Evolution, EvolutionSettings
from poise_learn.go1.curriculum import Curriculum
from poise_learn.go1.distil import Distillation
from poise_learn.plan import Plan
from poise_learn.ppo import Ppo, PpoSettings

TINY = ["--set=task.robots=16", "--set=memory=2000", "--set=minibatch=64", "--set=samples=1280"]
ROWS = 28  # each half is a multiple of the normaliser's stride


def own(rows, axis=0):
    return np.split(rows, ranks.count(), axis)[ranks.rank()]


class Drift:
    """Each row has its own scale, so that no rank's statistics are those of the whole."""

    action_size = 2

    def __init__(self):
        start = np.random.default_rng(0).normal(1, 1, (ROWS, 2)) * np.arange(1, ROWS + 1)[:, None]
        self.observation = own(start.astype("f4"))

    def step(self, action):
        self.observation = self.observation + action
        never = np.zeros(len(action), bool)
        return Step(self.observation, -np.abs(self.observation).sum(axis=1), never, never)


def ppo():
    """Three iterations, in which a row's noise is the same whichever rank has it."""
    torch.manual_seed(0)
    settings = PpoSettings(steps=4, epochs=2, hidden=(8,), soap=False, kl=1e-6)
    learner, rng = Ppo(Drift(), settings), np.random.default_rng(0)

    def noise(*_):
        return torch.as_tensor(own(rng.standard_normal((4, ROWS, 2), np.float32), axis=1))

    with patch("torch.randn", noise), patch.object(networks, "_bfloat16_wins", bool):
        rates = [learner.iterate(0.0)["rate"] for _ in range(3)]
    gradients = [weight.grad for weight in learner.parameters()]
    return {"gradients": gradients, "state": dict(learner.state_dict()), "rates": rates}


class Searching:
    """A trainer with a search and a curriculum. Rank 1 alone gets a signal."""

    budget = 10**6

    def __init__(self):
        rng = np.random.default_rng(ranks.own_seed(0))
        self.observation, self.tried, self.seen = np.zeros((8, 1)), [], []
        settings = EvolutionSettings(pairs=2, groups=2, episodes=1)
        self.search = Evolution(self, lambda w: lambda _: w, rng.random(3), settings, rng)
        self.parts = {"search": self.search, "curriculum": Curriculum({"trot": 1.0})}

    def step(self, action):
        self.tried.append(action)
        return Step(self.observation, action.sum(axis=1), np.zeros(8, bool), np.ones(8, bool))

    def iterate(self, progress):
        self.seen.append(progress)
        self.parts["curriculum"].succeed(np.array([70, 71 + ranks.rank()]))
        if ranks.rank() and len(self.seen) == 3:
            os.kill(os.getpid(), signal.SIGTERM)
        return self.search.iterate(progress)[0] + ranks.rank(), {"rank": ranks.rank()}

    def export(self, path, made_by):
        path.touch()


def searching(folder):
    plan = Plan(command="", task="", recipe="", sim=None, seed=0, minutes=1, settings={})
    trainer, clock = Searching(), itertools.count(step=1 + 10 * ranks.rank()).__next__
    finished = run.Run(folder, plan, trainer, clock).train()
    parts = {name: part.state_dict() for name, part in trainer.parts.items()}
    return {"finished": finished, "progress": trainer.seen, "tried": trainer.tried, **parts}


def compare(folder):
    with ranks.joined():
        own_folder = Path(folder, str(ranks.rank()))
        found = {"ppo": ppo(), "searching": searching(own_folder)}
        save_checkpoint(own_folder.with_suffix(".npz"), found)


def lose_a_rank(folder):
    iterate, count = Distillation.iterate, itertools.count(1)

    def dying(trainer, progress):
        if next(count) == 3 and ranks.rank():
            os.kill(os.getpid(), signal.SIGKILL)
        return iterate(trainer, progress)

    Distillation.iterate, run.CHECKPOINT_EVERY_S = dying, 0
    sys.exit(main(["train", "go1", f"--out={folder}/run", *TINY]))


def resume(folder):
    assert main(["train", "go1", f"--out={folder}/run", "--resume"]) == 0


def launch_each(folder):
    """torchrun forks its ranks from this process, which saves each of them seconds of imports."""
    for name in ("torch._dynamo", "torch.onnx", "poise_sim.go1.plant"):
        importlib.import_module(name)
    options = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    words = [*options, "--start-method=fork", "--run-path", __file__, folder]
    torchrun([*words, "compare"])
    with suppress(ChildFailedError):
        torchrun([*words, "lose_a_rank"])
    shutil.copytree(f"{folder}/run", f"{folder}/killed")
    torchrun([*words, "resume"])


if __name__ == "__main__":
    globals()[sys.argv[2]](sys.argv[1])
