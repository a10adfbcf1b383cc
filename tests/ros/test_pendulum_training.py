"""Learning through the real driver and the stand-in's serial ports, on a manual clock."""

import json
import signal
from functools import partial

import numpy as np
import pytest
from ruamel.yaml import YAML

from lockstep import ManualClock, private_namespace
from pendulum_lockstep import stand_in
from poise.cli import main
from poise_core.pendulum import wire
from poise_core.pendulum.rig import load_rig
from poise_core.safety import State
from poise_core.settings import changed
from poise_learn.checkpoint import load_checkpoint
from poise_learn.plan import CHECKPOINT_FILE
from poise_ros.pendulum import real_rig
from poise_ros.stack import DRIVER
from poise_sim.pendulum.stand_in import TICK_S

# One stiff link, which soon hangs still.
RIG = changed(
    load_rig(), {"links": [load_rig().links[0].model_dump() | {"damping_n_m_s": 0.03}]}, ""
)
SMALL = ["sac.warm_up=30", "sac.batch=16", "coaching.episode_steps=40", "steps=70"]


class KilledError(BaseException):
    """Nothing is saved on the way out, as after SIGKILL."""


class Bench:
    """`script` is a generator that plays the operator. It is advanced once a tick."""

    def __init__(self, folder, monkeypatch):
        self.rig, self.clock, self.run = stand_in(folder, RIG, None), ManualClock(), folder / "run"
        self.ports = [f"--port={folder / 'drive'}", f"--encoder-port={folder / 'encoders'}"]
        self.rig_file, self.furthest_m = folder / "rig.yaml", 0.0
        YAML().dump(RIG.model_dump(mode="json"), self.rig_file)
        stepped = partial(real_rig.RealRig, clock=self.clock, spin=self._tick)
        monkeypatch.setattr(real_rig, "RealRig", stepped)

    def train(self, script, *words):
        self._script = script
        if "--resume" not in words:
            words += ("--recipe=sac", *(f"--set={s}" for s in [*SMALL, f"rig={self.rig_file}"]))
        place = [f"--out={self.run}", f"--namespace={private_namespace()}"]
        return main(["train", "pendulum", *place, *self.ports, *words])

    @property
    def stored(self):
        state = load_checkpoint(self.run / CHECKPOINT_FILE)
        return state["parts"]["experience"]["agent"]["replay"]["columns"]

    @property
    def idle(self):
        return self.rig.drive.values["current_state"] == wire.IDLE

    def until(self, done):
        while not done():
            yield

    def until_step(self, step):
        yield from self.until(lambda: self.driver.active_steps == 0)
        yield from self.until(lambda: self.driver.active_steps == step)

    def stays_idle(self, seconds):
        yield from self.until(lambda: self.idle)
        for _ in range(round(seconds / TICK_S)):
            assert self.idle and not self.driver.safety.armed
            yield

    def steady(self):
        self.rig.plant.reset(np.zeros(1, int), np.array([[0, np.pi]]), np.zeros((1, 2)))

    def _tick(self, runtime):
        self.driver = runtime.nodes[DRIVER]
        self.clock.now_s += TICK_S
        assert self.clock() < 40, self.driver.safety.reason
        self.rig.step()
        self.furthest_m = max(self.furthest_m, abs(self.rig.plant.position[0, 0]))
        runtime.run_ready()
        next(self._script, None)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    yield (bench := Bench(tmp_path, monkeypatch))
    bench.rig.close()


def test_no_transition_is_lost_to_a_pulled_port_or_a_kill(bench):
    answered = []

    def first():
        yield from bench.until_step(25)
        bench.rig.encoder_cable.unplug()
        yield from bench.until(lambda: bench.driver.safety.state is State.FAULT)
        answered.append(bench.driver.active_steps)
        assert "unplugged" in bench.driver.safety.reason
        bench.rig.encoder_cable.plug()
        bench.steady()
        yield from bench.stays_idle(3.2)
        assert len(bench.stored["cut"]) == answered[0]  # saved while it is paused
        bench.driver.safety.reset()
        yield from bench.stays_idle(0.3)
        bench.driver.arm()
        yield from bench.until_step(1)
        yield from bench.until_step(5)  # the links were calmed, and it went on by itself
        raise KilledError

    with pytest.raises(KilledError):
        bench.train(first(), "--arm")
    before = bench.stored
    assert np.flatnonzero(before["cut"])[0] == answered[0] - 1 and before["cut"].sum() == 2

    def second():
        bench.steady()
        yield from bench.stays_idle(2.4)  # an earlier --arm does not count
        bench.driver.arm()

    assert bench.train(second(), "--resume") == 0
    after = bench.stored
    for name, column in before.items():
        np.testing.assert_array_equal(after[name][: len(column)], column)
    assert json.loads((bench.run / "run.json").read_text())["samples"] == (~after["cut"]).sum()
    assert load_checkpoint(bench.run / CHECKPOINT_FILE)["parts"]["learner"]["updates"] > 0
    assert bench.furthest_m < RIG.rail_m
    assert main(["train", "pendulum", f"--out={bench.run}", "--resume"]) == 2


def test_a_broken_belt_pauses_and_its_episode_is_not_learned_from(bench):
    def script():
        yield from bench.until_step(10)
        bench.rig.belt_broken = True
        yield from bench.until(lambda: not bench.driver.safety.armed)
        assert "check the belt" in bench.driver.safety.reason
        yield from bench.stays_idle(0.2)
        assert not bench.driver.has_leave
        signal.raise_signal(signal.SIGINT)

    assert bench.train(script(), "--arm") == 130
    assert len(bench.stored["cut"]) == 0


def test_the_soft_limit_ends_an_episode_but_stop_and_ctrl_c_end_the_motion(bench):
    def script():
        yield from bench.until_step(5)
        bench.rig.plant.velocity[0, 0] = 1.0  # a shove
        yield from bench.until(lambda: bench.driver.braked)
        assert bench.driver.has_leave
        bench.driver.stop()
        yield from bench.until(lambda: not bench.driver.safety.armed)
        assert bench.driver.safety.state is State.PASSIVE
        bench.steady()
        yield from bench.stays_idle(2.4)
        bench.driver.arm()
        yield from bench.until_step(10)
        signal.raise_signal(signal.SIGINT)
        yield
        assert bench.driver.safety.state is State.STOPPING

    assert bench.train(script(), "--arm") == 130
    first, second = np.flatnonzero(bench.stored["cut"])
    assert np.flatnonzero(bench.stored["terminal"]).tolist() == [first - 1]
    assert second - first in (10, 11) and bench.furthest_m < RIG.rail_m


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--port a --encoder-port b", "one of: identify, sac, paper, tune"),
        ("--recipe sac --port a", "give both --port and --encoder-port"),
        ("--recipe sac --arm", "are for a rig"),
        ("--recipe sac --port a --encoder-port b --sim mujoco", "not both"),
        ("--recipe sac --port {0}/a --encoder-port {0}/b", "plug it in"),
        ("--recipe tune --set sac.ver=true", "VER is wrong"),
        ("--recipe tune --set guide=quadcopter", "the policy's robot is quadcopter"),
        ("--recipe identify --minutes 1", "has no schedule"),
    ],
)
def test_train_refuses_with_the_cause_and_writes_nothing(tmp_path, capfd, words, cause):
    place = [f"--namespace={private_namespace()}"] * ("--port" in words)
    words = words.format(tmp_path).split()
    assert main(["train", "pendulum", f"--out={tmp_path / 'run'}", *place, *words]) == 2
    assert cause in capfd.readouterr().err and not (tmp_path / "run").exists()
