import itertools
import json
import os
import signal

import numpy as np
import pytest
import torch

from poise.cli import main
from poise.robots.go1.train import RECIPES
from poise_core.policy import Policy
from poise_core.settings import changed
from poise_learn import run
from poise_learn.checkpoint import load_checkpoint
from poise_learn.go1.distil import Distillation
from poise_learn.go1.paper import PaperSettings

TINY = ["--set=task.robots=16", "--set=memory=2000", "--set=minibatch=64", "--set=samples=2048"]


def train(folder, *options):
    return main(["train", "go1", "--out", str(folder), *options])


def curves(folder):
    return [json.loads(line) for line in (folder / "curves.jsonl").read_text().splitlines()]


def on_iteration(monkeypatch, number, action):
    iterate, count = Distillation.iterate, itertools.count(1)

    def watched(trainer, progress):
        if next(count) == number:
            action(trainer)
        return iterate(trainer, progress)

    monkeypatch.setattr(Distillation, "iterate", watched)


def test_ctrl_c_leaves_a_policy_and_resume_keeps_optimiser_and_curriculum(tmp_path, monkeypatch):
    def interrupt(trainer):
        trainer.parts["curriculum"].succeed(np.array([70]))
        os.kill(os.getpid(), signal.SIGINT)

    on_iteration(monkeypatch, 3, interrupt)
    assert train(tmp_path, *TINY) == 130
    assert Policy.load(tmp_path).info.made_by["samples"] == 3 * 256
    saved, found = load_checkpoint(tmp_path / "checkpoint.npz")["parts"], []

    def compare(trainer):
        now = {name: part.state_dict() for name, part in trainer.parts.items()}
        for name in ("teacher_optimiser", "student_optimiser"):
            torch.testing.assert_close(now[name]["state"], saved[name]["state"])
            found.append(now[name]["state"][0]["step"])
        found.append(now["curriculum"]["successes"].sum())

    on_iteration(monkeypatch, 1, compare)
    assert train(tmp_path, "--resume") == 0
    assert found == [6, 2, 1]  # the student learns from the iteration before
    assert [row["samples"] for row in curves(tmp_path)] == list(range(256, 2049, 256))


def test_dying_in_the_middle_of_a_checkpoint_leaves_the_last_one(tmp_path, monkeypatch):
    def die(file, **_):
        file.write(b"half a checkpoint")
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(run, "CHECKPOINT_EVERY_S", 0)
        on_iteration(patch, 3, lambda _: patch.setattr(np, "savez", die))
        train(tmp_path, *TINY)
    assert Policy.load(tmp_path).info.made_by["samples"] == 512
    assert train(tmp_path, "--resume", "--set=memory=2000") == 0
    assert [row["samples"] for row in curves(tmp_path)] == list(range(256, 2049, 256))


def test_a_time_limit_runs_the_whole_schedule(tmp_path, monkeypatch):
    seconds = itertools.count(step=6)
    monkeypatch.setattr(run.Run.__init__, "__defaults__", (lambda: next(seconds),))
    assert train(tmp_path, *TINY[:-1], "--minutes=1") == 0
    assert ["kl" in row for row in curves(tmp_path)] == [True] * 9 + [False]


def test_the_papers_recipe_exports_the_network_that_it_trained(tmp_path):
    settings = changed(PaperSettings(), {"task": {"robots": 8}, "ppo": {"epochs": 1}}, "test")
    trainer = RECIPES["go1"]["paper"].build(settings, None, 0)
    trainer.iterate(0.0)
    trainer.export(tmp_path / "policy.onnx", {})
    policy, ppo = Policy.load(tmp_path), trainer.parts["ppo"]
    seen = ppo.env.observation
    action = policy.act(seen[:, : policy.info.observation.size].copy())
    np.testing.assert_allclose(action, ppo(torch.from_numpy(seen)).detach(), atol=1e-5)
    assert np.abs(action).max() > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set=task.weights.torqe=1"], "did you mean 'torque'"),
        (["--set=task.conditions.friction=[2, 1]"], "low end first"),
        (["--set=task.robots=0"], "task.robots is 0"),
        (["--set=task.conditions.actuator=absent.npz"], "cannot read absent.npz"),
        (["--recipe=papr"], "did you mean 'paper'"),
        (["--minutes=nan"], "minutes is nan"),
        (["--seed=1000000"], "seed is 1000000"),
        (["--resume"], "no checkpoint.npz"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(tmp_path, capsys, options, message):
    assert train(tmp_path / "run", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_an_earlier_run_is_neither_overwritten_nor_resumed_as_another(tmp_path, capsys):
    assert train(tmp_path, *TINY[:-1], "--set=samples=1") == 0
    before = (tmp_path / "checkpoint.npz").read_bytes()
    assert train(tmp_path) == 2
    assert "add --resume" in capsys.readouterr().err
    assert train(tmp_path, "--resume", "--seed=5") == 2
    assert "seed 0, not 5" in capsys.readouterr().err
    assert (tmp_path / "checkpoint.npz").read_bytes() == before


def test_the_shipped_go1_policy_follows_its_commands(capsys):
    assert main(["eval", "go1", "--quick", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    # The worst gait has 90.4 % in 1,000 episodes, and 64 of them scatter by half a point.
    assert scores["contact_match"] >= 0.89 and scores["speed_error"] <= 0.1
    # Falls are too rare to pin down in 64 episodes; this catches a policy that has broken.
    assert np.mean([gait["fall_rate"] for gait in scores["gaits"].values()]) < 0.08
