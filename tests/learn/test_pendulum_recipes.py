"""The model-free and identify recipes in simulation, on one link unless a guide needs three."""

import json
from functools import partial

import numpy as np
import pytest

from poise.cli import main
from poise.robots.pendulum.plants import make_plant
from poise_core.pendulum import dynamics, observer
from poise_core.pendulum.controller import Controller
from poise_core.pendulum.rig import PERIOD_S, load_rig
from poise_core.policy import Policy
from poise_core.settings import changed
from poise_learn.checkpoint import load_checkpoint, save_checkpoint
from poise_learn.pendulum.coach import Coach, Coaching
from poise_learn.pendulum.guide import Guide
from poise_learn.pendulum.model_free import InSimulation, OnRig
from poise_learn.pendulum.sac_settings import FINE_TUNING, TUNED
from poise_learn.pendulum.task import SwingUp
from poise_learn.plan import CHECKPOINT_FILE, CURVES_FILE

LINK = load_rig().links[0].model_dump()
RIG = changed(load_rig(), {"links": [LINK]}, "")
ONE_LINK = f"rig={RIG.model_dump_json()}"


def train(out, recipe, *changes, task="pendulum", start=None):
    words = [f"--set={change}" for change in changes] + [f"--start={start}"] * bool(start)
    assert main(["train", task, f"--recipe={recipe}", f"--out={out}", *words]) == 0
    return [json.loads(line) for line in (out / CURVES_FILE).read_text().splitlines()]


def test_sac_learns_to_balance_one_link_and_exports_its_best_policy(tmp_path, capfd):
    small = ["sac.actor=[48,48]", "sac.critic=[64,64]", "sac.batch=64", "sac.warm_up=500"]
    short = ["conditions.start_upright=true", "steps=6000", "evaluate_every=2000"]
    train(tmp_path, "sac", ONE_LINK, *small, *short)
    capfd.readouterr()
    assert main(["eval", str(tmp_path), "--json", "--set=episodes=10"]) == 0
    assert json.loads(capfd.readouterr().out)["mean_return"] > 800


def test_a_later_run_keeps_the_buffer_only_for_the_same_rig(tmp_path):
    def steps(run):
        return load_checkpoint(run / CHECKPOINT_FILE)["parts"]["experience"]["agent"]["steps"]

    few = ["steps=1000", "copies=50", "sac.warm_up=995"]
    assert "critic_loss" in train(tmp_path / "first", "paper", ONE_LINK, *few)[-1]
    for name, change in (("same", "sac.rate=1e-4"), ("other", "rig.rail_m=1")):
        train(
            tmp_path / name, "paper", change, "sac.updates_per_step=0.001", start=tmp_path / "first"
        )
    assert (steps(tmp_path / "same"), steps(tmp_path / "other")) == (2000, 1000)


def test_a_run_that_predates_a_setting_keeps_its_reward_and_its_buffer(tmp_path):
    few = ["steps=1000", "copies=50"]
    plain = {"whirl": 0, "drift": 0, "effort": 0.1, "soft_limit": False}
    train(tmp_path / "old", "sac", ONE_LINK, *few, f"coaching={json.dumps(plain)}", "sac.power=1")
    state = load_checkpoint(path := tmp_path / "old" / CHECKPOINT_FILE)
    stored, world = state["plan"]["settings"], state["parts"]["experience"]["world"]
    shaping = json.loads(world[0])
    del stored["sac"]["power"]
    for name in plain:
        del stored["coaching"][name], shaping["coaching"][name]
    world[0] = json.dumps(shaping)
    save_checkpoint(path, state)

    train(tmp_path / "new", "sac", start=tmp_path / "old")
    later = load_checkpoint(tmp_path / "new" / CHECKPOINT_FILE)
    assert later["plan"]["settings"]["coaching"].items() >= plain.items()
    assert later["plan"]["settings"]["sac"]["power"] == 1
    assert later["parts"]["experience"]["agent"]["steps"] == 2000


def test_whirling_through_the_top_pays_less_than_links_that_pause_half_way_up():
    whirling, held = np.zeros((2, 8))
    whirling[5], held[1] = 13, np.pi / 2
    fast, slow = Coach(Coaching(shaped=True, whirl=0.02), load_rig(), 2).rewards(
        np.array([whirling, held]), np.zeros(2)
    )
    assert 0 < fast < slow


def test_one_close_pass_is_worth_more_than_swinging_half_way_up_for_ever():
    close, half_way = np.zeros((2, 8))
    close[1], close[5], half_way[1:4] = 0.1, 0.5, (1.1, -0.4, -0.6)
    rewards = Coach(TUNED.coaching, load_rig(), 2).rewards(np.array([close, half_way]), np.zeros(2))
    once, each_step = rewards**TUNED.sac.power
    assert once > each_step / (1 - TUNED.sac.discount) > 0


@pytest.mark.parametrize("soft_limit", [False, True])
def test_a_simulated_episode_fails_where_the_driver_would_brake(soft_limit):
    coaching = {"soft_limit": soft_limit, "fastest_rad_s": 1000}
    settings = changed(TUNED, {"coaching": coaching, "copies": 2}, "")
    trainer, lengths = InSimulation(settings, partial(make_plant, None), 0), []
    for _ in range(2):  # the jump back to the start is no speed
        places_m = []
        while not trainer.step(np.array([[1.0], [0.0]])).terminated[0]:
            places_m.append(trainer.observation[0, 0] * load_rig().rail_m / 2)
        lengths.append(len(places_m))
        assert 0.1 < places_m[-1] < 0.25 if soft_limit else places_m[-1] > 0.45
    assert lengths[0] == pytest.approx(lengths[1], abs=1)


def test_a_history_with_the_forces_is_the_same_in_training_and_on_the_rig():
    settings = changed(TUNED, {"rig": RIG, "frames": 3, "conditions": {"lag_steps": 2}}, "")
    info, rng, seen = settings.policy_info((0, 0)), np.random.default_rng(0), []
    conditions = settings.conditions.model_copy(update={"start_noise": 0.0})
    task = SwingUp(make_plant(None, RIG, 1), RIG, info, conditions, rng)
    action = np.zeros((1, 1))
    controller = Controller(info, lambda observation: seen.append(observation.copy()) or action)
    for step in range(1, 6):
        action[:] = rng.uniform(0.5, 1.5)
        controller.step(0, step, np.column_stack(task.estimate))
        np.testing.assert_array_equal(seen[-1], task.observation)
        task.step(action)
        assert (task.plant.velocity[0, 0] > 1e-6) == (step > 2)
    assert info.trained_on["lag_s"] == 2 * PERIOD_S


def test_a_correction_to_a_guide_is_bounded_and_exported_with_it(tmp_path):
    guide, trainer = Policy.load("pendulum"), OnRig(FINE_TUNING, None, 0)
    rows = np.random.default_rng(0).uniform(-1, 1, (8, guide.info.observation.size))
    rows = rows.astype(np.float32)
    for bias, correction in ((0, 0), (100, FINE_TUNING.guide_room)):
        trainer.agent.sac.actor.layers[-1][0, -1, 0] = bias
        trainer.export(tmp_path / "policy.onnx", {})
        total = Policy.load(tmp_path).act(rows)
        np.testing.assert_allclose(total, guide.act(rows) + correction, atol=1e-3)
    own = Guide("pendulum", FINE_TUNING.guide_room, load_rig()).own_part(rows, total)
    np.testing.assert_allclose(own, 1, atol=0.01)


def test_identify_finds_a_rig_that_its_file_gets_wrong_and_passes_a_trial(tmp_path):
    link = LINK | {"mass_kg": 0.35, "centre_m": 0.12, "counts_per_turn": -8192}
    hidden = changed(RIG, {"links": [link], "cart": {"mass_kg": 0.8}}, "")
    small = ["shake_steps=300", "trials=1", "guesses=3", "episodes=16", "rounds=1", "updates=500"]
    rows = train(tmp_path, "identify", ONE_LINK, f"true_rig={hidden.model_dump_json()}", *small)
    assert rows[-1]["return"] > 800 and rows[-1]["samples"] == 1300
    found = observer.rig_of(Policy.load(tmp_path))
    couplings = [dynamics.Model.of(dynamics.parameters(rig)).coupling for rig in (found, hidden)]
    np.testing.assert_allclose(*couplings, rtol=0.02)
    assert found.links[0].counts_per_turn == -8192
    assert main(["train", "pendulum", f"--out={tmp_path}", "--resume"]) == 0


def test_the_quadcopter_learns_by_the_same_sac(tmp_path):
    rows = train(tmp_path, "sac", "samples=2000", "sac.warm_up=1800", task="quadcopter")
    assert np.isfinite([rows[-1]["reward"], rows[-1]["critic_loss"]]).all()
    assert Policy.load(tmp_path).act(np.ones((1, 18), np.float32)).any()


@pytest.mark.parametrize(
    ("task", "change", "remedy"),
    [
        ("pendulum", "sac.bins=0", "power=1"),
        ("quadcopter", "sac={power: 2, bins: 48}", "power=1"),
        ("pendulum", "conditions.lag_steps=10", "soft_limit=false"),
    ],
)
def test_settings_that_could_learn_nothing_are_refused(tmp_path, capfd, task, change, remedy):
    assert main(["train", task, "--recipe=sac", f"--set={change}", f"--out={tmp_path}/run"]) == 2
    assert remedy in capfd.readouterr().err and not (tmp_path / "run").exists()
