import threading

import pytest
import torch

from poise.robots.go1.train import RECIPES
from poise_core.settings import changed
from poise_learn import networks
from poise_learn.memory import Memory
from poise_learn.overlap import beside


@pytest.fixture
def cores():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_a_chore_runs_while_the_block_does_and_its_failure_is_raised(cores):
    cores(2)
    meeting = threading.Barrier(2, timeout=60)
    with beside(lambda: {"met": meeting.wait() >= 0}) as figures:
        meeting.wait()
    assert figures == {"met": True}
    with pytest.raises(ZeroDivisionError), beside(lambda: 1 / 0):
        pass
    assert torch.get_num_threads() == 2


def test_one_core_and_two_learn_the_same_in_every_stage(cores, monkeypatch):
    monkeypatch.setattr(networks, "_bfloat16_wins", bool)
    recipe = RECIPES["go1"]["distil"]
    small = {"task": {"robots": 8}, "minibatch": 32, "teacher": {"soap": False}}

    def learned(count):
        cores(count)
        torch.manual_seed(0)
        trainer = recipe.build(changed(recipe.settings, small, ""), None, 0)
        return [trainer.iterate(progress)[1] for progress in (0, 0.1, 0.2, 0.9, 0.95)]

    one, two = learned(1), learned(2)
    assert "value_loss" in one[1] and "imitation_loss" in one[-1]
    for first, second in zip(one, two, strict=True):
        assert first == pytest.approx(second, rel=0.02, abs=1e-4)


def test_a_memory_keeps_the_latest_rows_of_each_column_together():
    memory = Memory(5)
    for rows in torch.arange(8).chunk(4):
        memory.add(rows, -rows[:, None].float())
    numbers, negatives = memory.draw(200)
    assert len(memory) == 5 and set(numbers.tolist()) == {3, 4, 5, 6, 7}
    assert torch.equal(negatives[:, 0], -numbers.float())
