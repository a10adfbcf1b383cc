import copy
import math

import numpy as np
import pytest
import torch

from poise_learn import networks
from poise_learn.checkpoint import load_checkpoint, save_checkpoint
from poise_learn.env import Mirror, Symmetry
from poise_learn.sac.learner import LOG_SPREAD, Sac, SacSettings
from poise_learn.sac.optimisers import Adam
from poise_learn.sac.perceptrons import Perceptrons
from poise_learn.sac.replay import Batch, Replay
from poise_learn.sac.values import ROOT_SCALE, Histogram, RootHistogram

SWAPPING = Symmetry(Mirror(np.array([1, 0, 2]), np.float32([1, 1, -1])), Mirror.signs(-1, 1))


def floats(*values):
    return [np.array(value, np.float32) for value in values]


def by_hand(ver):
    """Q = 2 s + 3 a + 1, its target is twice that, and the actor draws tanh(s / 2 + noise)."""
    settings = SacSettings(ver=ver, actor=(1,), critic=(1,), critics=1, first_temperature=0.1)
    sac = Sac(settings, Symmetry(Mirror.signs(-1), Mirror.signs(-1)), np.random.default_rng(0))
    sac.critics.weights[:] = 2, 3, 10, 1, -9  # the biases keep the ReLU open
    sac.targets.weights[:] = 2, 3, 10, 2, -18
    sac.actor.layers[0][0, :, 0] = 1, 10
    sac.actor.layers[1][0, :, 0] = 0.5, -5
    return sac


def log_density(raw, noise):
    return -(noise**2) / 2 - math.log(2 * math.pi) / 2 - math.log(1 - math.tanh(raw) ** 2)


@pytest.mark.parametrize("ver", [False, True])
def test_the_mirrored_half_of_the_critic_loss_reuses_the_real_targets(ver):
    batch = Batch(*floats([[1], [-2]], [[0.5], [0.2]], [1, 0.5], [[0.4], [9]], [0.9, 0]))
    ahead = 2 * (2 * 0.4 + 3 * math.tanh(0.5) + 1) - 0.1 * log_density(0.5, 0.3)
    first, second = 1 + 0.9 * ahead, 0.5  # the second step is terminal
    real = ((4.5 - first) ** 2 + (-2.4 - second) ** 2) / 4
    mirrored = ((-2.5 - first) ** 2 + (4.4 - second) ** 2) / 4
    loss = by_hand(ver).critic_loss(batch, *floats([[0.3], [0]]))
    assert loss == pytest.approx(real + ver * mirrored, rel=1e-5)


@pytest.mark.parametrize("ver", [False, True])
def test_the_mirrored_half_of_the_actor_loss_draws_its_own_actions(ver):
    real = 0.1 * log_density(0.7, 0.2) - (2 + 3 * math.tanh(0.7) + 1)
    mirrored = 0.1 * log_density(-0.1, 0.4) - (-2 + 3 * math.tanh(-0.1) + 1)
    loss, _ = by_hand(ver).actor_loss(*floats([[1]], [[0.2], [0.4]][: 1 + ver]))
    assert loss == pytest.approx(real + ver * mirrored, rel=1e-5)


def shaken(**settings):
    rng = np.random.default_rng(0)
    sac = Sac(SacSettings(actor=(8, 6), critic=(7, 9), **settings), SWAPPING, rng)
    for network in (sac.actor, sac.critics, sac.targets):
        network.weights += rng.normal(0, 0.3, len(network.weights))
    shapes = (5, 3), (5, 2), 5, (5, 3), 5
    return sac, Batch(*floats(*(rng.uniform(0, 1, shape) for shape in shapes))), rng


def gradient(modules):
    linears = [[part for part in module if isinstance(part, torch.nn.Linear)] for module in modules]
    layers = (part for layer in zip(*linears, strict=True) for part in layer)
    return torch.cat([torch.vstack([p.weight.grad.T, p.bias.grad]).flatten() for p in layers])


BINNED = {"normalised": True, "bins": 12, "discount": 0.8}


@pytest.mark.parametrize(
    ("settings", "head"),
    [({}, None), (BINNED, Histogram(12, 5)), (BINNED | {"power": 4}, RootHistogram(12, 5, 4))],
)
def test_both_gradients_are_those_of_autograd(settings, head):
    sac, batch, rng = shaken(**settings)
    actor = sac.actor.module(sac.actor.weights)
    critics, targets = (
        [n.module(n.weights, i) for i in (0, 1)] for n in (sac.critics, sac.targets)
    )

    def draw(observation, noise):
        mean, spread = actor(observation).chunk(2, 1)
        low, high = LOG_SPREAD
        normal = torch.distributions.Normal(
            mean, (low + (high - low) * (2 * spread).sigmoid()).exp()
        )
        raw = mean + normal.scale * torch.tensor(noise)
        return raw.tanh(), (normal.log_prob(raw) + 2 * raw.cosh().log()).sum(1)

    def soft_value(networks, observation, noise, as_target=False):
        action, log_density = draw(observation, noise)
        outputs = torch.stack([n(torch.cat([observation, action], 1)) for n in networks])
        values = outputs.softmax(2) @ torch.tensor(head.centres) if head else outputs[..., 0]
        if as_target and "power" in settings:
            return 5 * (values.amin(0) / ROOT_SCALE) ** 4
        return values.amin(0) - log_density

    def both(rows, mirror):
        return torch.tensor(np.vstack([rows, mirror(rows)]))

    few, many = floats(rng.normal(size=(5, 2)), rng.normal(size=(10, 2)))
    ahead = soft_value(targets, torch.tensor(batch.following), few, True).detach().numpy()
    target = np.tile(batch.reward + batch.discount * ahead, 2)
    observation = both(batch.observation, SWAPPING.observation)
    outputs = torch.stack(
        [c(torch.cat([observation, both(batch.action, SWAPPING.action)], 1)) for c in critics]
    )
    if head:
        loss = -(torch.tensor(head.label(target)) * outputs.log_softmax(2)).sum() / 5
    else:
        loss = (outputs[..., 0] - torch.tensor(target)).square().sum() / 10
    loss.backward()
    assert sac.critic_loss(batch, few) == pytest.approx(loss.item(), rel=1e-4)
    np.testing.assert_allclose(sac.critics.gradient, gradient(critics), atol=1e-4, rtol=1e-3)
    (loss := -soft_value(critics, observation, many).sum() / 5).backward()
    assert sac.actor_loss(batch.observation, many)[0] == pytest.approx(loss.item(), rel=1e-4)
    np.testing.assert_allclose(sac.actor.gradient, gradient([actor]), atol=1e-4, rtol=1e-3)


def test_bfloat16_products_give_nearly_the_same_gradient(monkeypatch):
    rng = np.random.default_rng(0)
    network = Perceptrons(2, (4, 200, 210, 1), False, rng)
    network.layers[-1][:] = rng.normal(size=network.layers[-1].shape)
    rows, gradients = rng.normal(size=(220, 4)).astype(np.float32), []
    for wins in (False, True):
        monkeypatch.setattr(networks, "_bfloat16_wins", lambda wins=wins: wins)
        network.backward(network.forward(rows))
        gradients.append(network.gradient.copy())
    assert 0 < np.linalg.norm(np.diff(gradients, axis=0)) < 0.03 * np.linalg.norm(gradients[0])


def test_adams_first_two_steps_are_as_by_hand():
    rng = np.random.default_rng(0)
    network = Perceptrons(1, (3, 4, 2), False, rng)
    adam, before = Adam(network), network.weights.copy()
    for slope in (2.0, -1.0):
        network.gradient[:] = slope
        adam.step(0.01)
    second = (0.9 * 2 - 1) / 1.9 / math.sqrt((0.999 * 4 + 1) / 1.999)
    np.testing.assert_allclose(before - network.weights, 0.01 * (1 + second), rtol=1e-3)


def test_a_histograms_label_has_the_targets_value():
    head, targets = Histogram(48, 70), np.float32([0, 0.1, 10, 43.3, 70])
    np.testing.assert_allclose(head.label(targets) @ head.centres, targets, atol=0.01)


def test_a_root_histogram_keeps_small_sums_as_well_as_large_ones():
    head, roots = RootHistogram(48, 50, 4), np.float32([0.03, 0.1, 0.5, 1])
    logits = np.log(head.label(50 * roots**4))[None]
    np.testing.assert_allclose(head.value(logits)[0], 50 * roots**4, rtol=0.01)
    np.testing.assert_allclose(head.value_and_slope(logits)[0][0], ROOT_SCALE * roots, rtol=0.003)


def test_a_restored_learner_goes_on_alike_and_a_bad_batch_leaves_it_finite(tmp_path):
    (sac, batch, rng), (other, _, other_rng) = shaken(soap=True), shaken(soap=True)
    for _ in range(40):
        sac.update(batch)
    save_checkpoint(tmp_path / "state.npz", sac.state_dict())
    other.load_state_dict(load_checkpoint(tmp_path / "state.npz"))
    other_rng.bit_generator.state = copy.deepcopy(rng.bit_generator.state)
    for learner in (sac, other):
        learner.update(batch._replace(observation=batch.observation * np.nan))
        learner.update(batch)
    assert np.isfinite(sac.actor.weights).all() and np.isfinite(sac.targets.weights).all()
    np.testing.assert_allclose(sac.actor.weights, other.actor.weights, atol=1e-6)


def test_the_policy_that_acts_and_is_exported_is_a_running_mean_of_the_actor():
    sac, batch, _ = shaken(actor_polyak=0.25)
    sac.load_state_dict(sac.state_dict())  # which starts the mean again
    mean = sac.actor.weights.copy()
    for _ in range(3):
        sac.update(batch)
        mean = 0.75 * mean + 0.25 * sac.actor.weights
    assert np.abs(mean - sac.actor.weights).max() > 1e-4
    rows = torch.tensor(batch.observation)
    expected = sac.actor.module(mean)(rows)[:, :2].tanh().detach()
    np.testing.assert_allclose(sac.act(batch.observation), expected, atol=1e-6)
    np.testing.assert_allclose(sac.policy()(rows).detach(), expected, atol=1e-6)


def drawn(replay, **options):
    batch = replay.sample(np.random.default_rng(0), 400, steps=3, discount=0.5, **options)
    columns = batch.observation[:, 0], batch.reward, batch.following[:, 0], batch.discount
    rows = np.column_stack(columns).tolist()
    return {
        first: (reward, discount and after, discount) for first, reward, after, discount in rows
    }


@pytest.mark.parametrize("focus", [0.0, 0.5])
def test_returns_stop_at_an_episodes_end_and_bootstrap_only_past_a_cut(focus):
    replay, steps = Replay(10, 1, 1, 1), np.arange(12.0)  # the ring drops steps 0 and 1
    for part in np.split(steps, 2):
        replay.add(part[:, None], part[:, None], part, part == 3, part == 8)
    assert len(replay) == 8
    assert drawn(replay, focus=focus) == {
        2: (2 + 3 / 2, 0, 0),
        3: (3, 0, 0),
        4: (4 + 5 / 2 + 6 / 4, 7, 1 / 8),
        5: (5 + 6 / 2 + 7 / 4, 8, 1 / 8),
        6: (6 + 7 / 2, 8, 1 / 4),
        7: (7, 8, 1 / 2),
        9: (9 + 10 / 2, 11, 1 / 4),
        10: (10, 11, 1 / 2),
    }


def test_a_power_raises_each_reward_and_the_focus_falls_before_the_best():
    replay, steps = Replay(200, 1, 1, 1), np.arange(200.0)
    rewards = np.where(steps == 150, 1, 0.25)
    replay.add(steps[:, None], steps[:, None], rewards, steps < 0, steps < 0)
    assert drawn(replay, power=2)[149] == (1 / 16 + 1 / 2 + 1 / 64, 152, 1 / 8)
    first = replay.sample(np.random.default_rng(0), 400, 1, 0.5, focus=1, power=2).observation
    assert ((first > 125) & (first <= 150)).mean() > 0.99


def test_episodes_side_by_side_stay_apart_also_over_a_restart():
    replay, never = Replay(100, 2, 1, 1), np.zeros(2, bool)
    for step in range(4):
        if step == 2:
            state, replay = replay.state_dict(), Replay(100, 2, 1, 1)
            replay.load_state_dict(state)
        rows = np.array([[step], [10 + step]])
        replay.add(rows, rows, np.ones(2), never, never)
    assert drawn(replay) == {first: (1, first + 1, 0.5) for first in (0, 2, 10, 12)}
