import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poise.robots.pendulum.plants import make_plant
from poise_core.pendulum import dynamics, observer
from poise_core.pendulum.plant import state_of
from poise_core.pendulum.rig import load_rig
from poise_core.policy import Policy
from poise_learn.pendulum.conditions import Conditions
from poise_learn.pendulum.evaluate import run_episodes
from poise_learn.pendulum.task import SwingUp, reward

RIG = load_rig()


def swing_up(count, sim=None, frames=1, **conditions):
    info = observer.policy_info(RIG, (0.0, 0.0), frames)
    plant = make_plant(sim, RIG, count)
    return SwingUp(plant, RIG, info, Conditions(**conditions), np.random.default_rng(0))


def test_the_reward_has_the_published_constants():
    states = np.array([np.zeros(8), dynamics.hanging(3), [0.5, np.pi / 2, 0, np.pi, 9, 1, -3, 2]])
    by_hand = 0.95 * (0.5 + 0.5 * np.exp(-0.1425)) * 0.75 * 0.5 * (0.5 + 0.5 * np.exp(-0.81))
    np.testing.assert_allclose(reward(states, np.array([0, 0, -5.0]), 10.0), [1, 0.5, by_hand])


def test_doing_nothing_earns_500_and_the_episode_is_cut_at_1000_steps():
    task = swing_up(1, "mujoco", start_noise=0.0)
    steps = [task.step(np.zeros((1, 1))) for _ in range(1000)]
    assert sum(step.reward[0] for step in steps) == pytest.approx(500, abs=0.01)
    assert [k for k, step in enumerate(steps) if step.truncated[0] or step.terminated[0]] == [999]
    assert steps[-1].truncated[0]


def test_leaving_the_rail_terminates_and_a_diverged_rig_is_reset_and_counted():
    task = swing_up(3, encoders=True)
    task.plant.position[0, 0], task.plant.velocity[1, 1] = 0.51, np.nan
    step = task.step(np.zeros((3, 1)))
    assert step.terminated.tolist() == [True, True, False] and not step.truncated.any()
    assert task.diverged == 1
    assert np.isfinite(step.observation).all() and np.isfinite(step.reward).all()
    assert np.abs(task.estimate.state - dynamics.hanging(3)).max() < 0.05


@given(st.lists(st.floats(-3, 3), min_size=8, max_size=8), st.floats(-1, 1))
def test_a_mirrored_step_gives_the_mirrored_observation_and_the_same_reward(values, action):
    task = swing_up(2, frames=2, start_noise=0.0)
    state = np.array(values) * [0.1, 1, 1, 1, 0.3, 1, 1, 1]
    task.plant.reset(np.arange(2), *np.hsplit(np.array([state, -state]), 2))
    mirror, action = task.symmetry, np.array([action])
    step = task.step(np.array([action, mirror.action(action)]))
    np.testing.assert_allclose(
        mirror.observation(step.observation[0]), step.observation[1], atol=1e-5
    )
    assert step.reward[0] == pytest.approx(step.reward[1])


def test_the_estimator_makes_up_for_the_delay_and_finds_the_friction():
    task = swing_up(16, delay_s=(0.02, 0.03), friction=(0.03, 0.03), parameter_error=0.02)
    episodes = run_episodes(task, Policy.load("pendulum").act, 200)
    assert episodes.succeeded.all()
    error = np.abs(dynamics.difference(task.estimate.state, state_of(task.plant)))
    assert error[:, 1:4].mean() < 2e-3 and error[:, 5:].mean() < 0.03
    np.testing.assert_allclose(task.estimate.friction_n, 0.3, atol=0.06)
