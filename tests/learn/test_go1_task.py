from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poise.robots.go1.plants import make_plant
from poise_core.go1 import behavior as b
from poise_core.go1 import constants as c
from poise_core.go1.observer import Observer
from poise_learn.go1 import layout, reference, rewards
from poise_learn.go1.commands import Commander, CommandSettings, Ranges, draw_walks
from poise_learn.go1.curriculum import Curriculum
from poise_learn.go1.task import Go1Task, TaskSettings
from poise_learn.go1.tracking import score
from poise_learn.go1.trial import Trace
from poise_learn.go1.world import Conditions, World

PLANTS = partial(make_plant, None, threads=1)
EXACT = Conditions(
    payload_kg=(0, 0),
    friction=(1, 1),
    contact_damping=(1, 1),
    motor_strength=(1, 1),
    gain_scale=(1, 1),
    joint_offset_rad=0,
    gravity_offset_m_s2=0,
    delay_s=(0.02, 0.02),
    sensor_noise=0,
)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_a_mirrored_robot_gives_the_mirrored_frame_guess_and_reward(seed):
    rng = np.random.default_rng(seed)
    world = World(PLANTS, 2, EXACT, rng)
    position, velocity = world.plant.position[0].copy(), rng.normal(size=18)
    flipped = np.r_[position[:7] * (1, -1, 1, 1, -1, 1, -1), layout.JOINTS(position[7:])]
    flipped_velocity = np.r_[velocity[:6] * (1, -1, 1, -1, 1, -1), layout.JOINTS(velocity[6:])]
    world.plant.reset(np.arange(2), [position, flipped], [velocity, flipped_velocity])
    command = draw_walks(Ranges(), np.zeros(1, int), rng).repeat(2, axis=0)
    command[1, b.SPEEDS] = layout.SPEEDS(command[0, b.SPEEDS])
    phase = rng.random(4)
    phase, body = np.array([phase, layout.FEET(phase)]), world.measure()

    seen = Observer(layout.INFO, 2).observe(world.sense(body), command, phase)
    frames = seen[:, -layout.INFO.observation.frame_size :]
    np.testing.assert_allclose(layout.FRAME(frames[0]), frames[1], atol=1e-5)
    guess = reference.joint_targets_rad(command, phase)
    np.testing.assert_allclose(layout.JOINTS(guess[0]), guess[1], atol=1e-5)
    error = rewards.tracking_error(body, command)
    step = rewards.Transition(body, body, command, phase, error, (guess, 0 * guess, guess))
    terms = np.vstack([rewards.task(step), rewards.weighted_penalties(step, rewards.Weights())])
    np.testing.assert_allclose(terms[:, 0], terms[:, 1], atol=1e-4)


def test_foot_placement_follows_raibert_in_both_directions():
    command = b.make_behavior(vx=0.8, vy=0.4, frequency=2, stance_width=0.3)[None]
    x_m, y_m, z_m = reference.feet_h(command, np.array([[0.0, 0.5, 0.75, 0.25]]))
    # Touchdown is half a stance ahead of the hip, and lift-off as far behind it.
    assert x_m[0] == pytest.approx([0.19 + 0.1, 0.19 - 0.1, -0.19, -0.19])
    assert y_m[0] == pytest.approx([0.15 + 0.05, -0.15 - 0.05, 0.15, -0.15])
    assert z_m[0] == pytest.approx([0, 0, 0.08, 0], abs=1e-6)


def test_the_contact_terms_charge_only_feet_that_break_the_schedule():
    body = World(PLANTS, 1, EXACT, np.random.default_rng(0)).measure()
    body = replace(body, foot_force_n=np.array([[50.0, 50.0, 50.0, 0.0]]))
    step = rewards.Transition(body, body, b.DEFAULT[None], np.array([[0.25, 0.75] * 2]), None, ())
    assert rewards.force_in_swing(step) == pytest.approx(0.25)
    assert rewards.airborne_in_stance(step) == pytest.approx(0)


@pytest.mark.parametrize(("delay_s", "first_felt"), [(0.0, 0), (0.015, 0), (0.02, 1), (0.04, 2)])
def test_a_target_reaches_the_motors_after_the_delay(delay_s, first_felt):
    late = EXACT.model_copy(update={"delay_s": (delay_s, delay_s)})
    still, kicked = (World(PLANTS, 1, late, np.random.default_rng(0)) for _ in range(2))
    differs = []
    for _ in range(3):
        still.step(c.DEFAULT_POSE_RAD[None])
        kicked.step(c.DEFAULT_POSE_RAD[None] + 0.3)
        differs.append(not np.allclose(still.plant.position, kicked.plant.position))
    assert differs.index(True) == first_felt


def test_a_robot_that_diverges_is_reset_and_counted():
    task = Go1Task(TaskSettings(robots=4), PLANTS, seed=0)
    task.world.plant.velocity[2] = np.nan
    step = task.step(task.guess)
    assert step.terminated.tolist() == [False, False, True, False]
    assert np.isfinite(step.observation).all() and np.isfinite(step.reward).all()
    assert not task.step(task.guess).terminated.any()
    metrics = task.metrics()
    assert metrics["diverged"] == 1 and np.isfinite(list(metrics.values())).all()


def test_restless_sliders_keep_moving_but_stay_within_what_is_mastered():
    settings = CommandSettings(sprint_share=0, hold_s=(60, 60), restless_share=0.5)
    commander = Commander(settings, 20, np.random.default_rng(0))
    commander.be_harsh(True)
    commander.reset(np.arange(20), np.zeros(20, bool))
    applied = []
    for _ in range(300):
        commander.step(np.zeros((20, 3)))
        applied.append(commander.applied)
    moves = np.ptp(applied[100:], axis=0).max(axis=1) > 0.1
    assert moves.tolist() == [True] * 10 + [False] * 10
    rows = np.concatenate(applied)
    assert not b.sprint(rows).any()
    assert (rows[:, b.SWING_HEIGHT] <= b.swing_room_m(rows) + 1e-6).all()


def test_a_robot_that_tries_again_keeps_its_conditions():
    world = World(PLANTS, 2, Conditions(), np.random.default_rng(0))
    before = world.friction.copy()
    world.reset(np.arange(2), again=np.array([True, False]))
    assert (world.friction == before).tolist() == [True, False]


def test_the_curriculum_widens_only_with_success_and_only_to_each_gaits_limit():
    curriculum, rng = Curriculum({"trot": 1.0, "pace": 0.43}), np.random.default_rng(0)
    assert curriculum.draw(500, rng)[2].max() < 1.34
    assert not any(curriculum.sprint_by_gait().values())
    for _ in range(30):
        cells, gaits, vx, _ = curriculum.draw(300, rng)
        curriculum.succeed(cells)
    assert vx[gaits == 0].max() > 3 and vx[gaits == 1].max() < 2.4 and gaits.max() == 1
    assert curriculum.sprint_by_gait() == {"trot": 1.0, "pace": 0.43, "bound": 0, "pronk": 0}


def test_scores_are_cycle_means_after_settling_and_a_fall_counts_against_its_gait():
    wanted = np.array([[b.make_behavior(g, vx=0.5, frequency=2) for g in ("trot", "pace")]] * 2)
    steps = np.tile(np.arange(500), (2, 1))
    wave, ones = np.sin(2 * np.pi * steps / 25), np.ones((2, 500))
    vx = np.where(steps % 250 < 50, 9.0, 0.6 + wave)
    trace = Trace(
        upright=steps < [[500], [400]],
        cycles=steps / 25,
        on_schedule=0.75 * ones,
        speeds_h=np.dstack([vx, 0 * vx, 0 * vx]),
        height_m=0.31 + 0.05 * wave,
        pitch_rad=wave,
        width_m=0.3 * ones,
        soles_m=np.dstack([0.05 * wave] * 4),
        top_m=ones,
        power_w=ones,
        estimate_error_m_s=np.nan * ones,
        target_rad=np.zeros((2, 500, 12)),
    )
    scores = score(trace, wanted)
    errors = {"speed": 0.1, "height": 0.01, "pitch": 0, "width": 0.02, "swing": 0.03}
    for name, error in errors.items():
        assert scores["trot"][f"{name}_error"] == pytest.approx(error, abs=1e-3)
    assert (scores["trot"]["fall_rate"], scores["pace"]["fall_rate"]) == (0, 0.75)
    assert scores["trot"]["estimate_error"] is scores["bound"]["speed_error"] is None


def test_a_gait_free_baseline_starts_from_the_reference_gait_and_ends_without_it():
    def lift_rad(progress):
        task = Go1Task(TaskSettings(robots=16, gait_free=True), PLANTS, 0)
        task.ramp_penalties(progress)
        task.commander.step = lambda _: None
        task.commander.applied[:] = b.make_behavior(vx=0.5)
        guesses = [(task.step(task.guess), task.guess)[1] for _ in range(4)]
        metrics = task.metrics()
        assert not any(metrics[f"penalty/{term.__name__}"] for term in rewards.GAIT_TERMS)
        return np.ptp(guesses, axis=0).max()

    assert lift_rad(0.0) > 1 and lift_rad(0.5) == 0
