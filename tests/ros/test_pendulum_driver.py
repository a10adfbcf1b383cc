"""The real nodes against the stand-in in MuJoCo, through both serial ports."""

import numpy as np
import pytest

from pendulum_lockstep import Pendulum
from poise_core.pendulum import wire
from poise_core.pendulum.rig import load_rig
from poise_core.settings import changed
from poise_learn.pendulum.model_free import OnRig
from poise_learn.pendulum.sac_settings import TUNED


@pytest.fixture
def pendulum(tmp_path):
    with Pendulum(tmp_path) as stack:
        yield stack


def spoil(pendulum, **changes):
    for cable in (pendulum.rig.drive_cable, pendulum.rig.encoder_cable):
        cable.settings = cable.settings.model_copy(update=changes)


def refusal(pendulum):
    answer = pendulum.call("arm")
    assert not answer.success
    assert pendulum.rig.drive.values["current_state"] == wire.IDLE
    return answer.message


@pytest.mark.parametrize(
    "wiring", [{"delay_s": 0.02}, {"batch_s": 0.016, "split": True, "corrupt": 0.0003}]
)
def test_it_swings_up_through_late_batched_split_and_corrupt_lines(tmp_path, wiring):
    drive = {"axis": 1, "reversed": True, "centre_turns": 2.5}
    rig = changed(load_rig(), {"drive": drive}, "")
    sticky = changed(rig, {"cart": {"friction_n": 0.3, "mass_kg": 1.03}}, "")
    with Pendulum(tmp_path, rig=rig, true_rig=sticky, **wiring) as pendulum:
        pendulum.arm()
        pendulum.run(2.5)
        assert pendulum.holds(1.0), pendulum.reason
        assert pendulum.rig.drive.values["config.watchdog_timeout"] == 0.06
        if "corrupt" in wiring:
            assert int(pendulum.diagnostics["corrupt_encoder_lines"]) > 10
        else:
            assert float(pendulum.diagnostics["delay_ms"]) == pytest.approx(21, abs=1)


def test_it_swings_up_although_every_sixth_step_runs_late(pendulum):
    pendulum.arm()
    while pendulum.driver.active_steps < 3:
        pendulum.run(0.001)
    for _ in range(22):
        pendulum.run(0.055)
        pendulum.stall(0.012)  # the step is due after 5 ms of it
        pendulum.run(0.053)
    assert pendulum.holds(0.3), pendulum.reason


def test_arming_is_refused_for_each_thing_that_is_wrong(pendulum):
    rig, values = pendulum.rig, pendulum.rig.drive.values
    pendulum.run(0.3)
    assert "must hang still" in refusal(pendulum)
    for name, wrong, cause in (
        ("encoder.is_ready", 0, "axis0.encoder.is_ready is false"),
        ("motor.config.current_lim", 2.0, "allow 4.2 N, but force_limit_n is 10"),
    ):
        right, values[name] = values[name], wrong
        pendulum.run(0.2)
        assert cause in refusal(pendulum)
        values[name] = right
    rig.plant.position[0, 0] = 0.24
    spoil(pendulum, delay_s=0.03)
    pendulum.run(0.8)
    message = refusal(pendulum)
    assert "+0.24 m from mid-rail" in message and "centre_turns to 2.00" in message
    assert "delay is 31 ms, but the policy was trained for up to 25 ms" in message


def unplug_encoders(pendulum):
    pendulum.rig.encoder_cable.unplug()


def unplug_drive(pendulum):
    pendulum.rig.drive_cable.unplug()


def silence_encoders(pendulum):
    pendulum.rig.encoder_cable.send = lambda _: None


def garble_everything(pendulum):
    spoil(pendulum, corrupt=0.3)


def restart_encoders(pendulum):
    pendulum.rig.time_us = 0


def press_end_switch(pendulum):
    pendulum.rig.drive.fail(0x2000)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (unplug_encoders, "encoders is unplugged"),
        (unplug_drive, "drive is unplugged"),
        (silence_encoders, "no sound line from the encoder board"),
        (garble_everything, "were corrupt"),
        (restart_encoders, "restarted"),
        (press_end_switch, "0x2000: the high end switch"),
    ],
)
def test_a_mishap_cuts_the_force_within_100_ms_and_latches_its_cause(pendulum, mishap, cause):
    pendulum.arm()
    pendulum.run(0.1)
    assert pendulum.rig.force_n
    mishap(pendulum)
    pendulum.run(0.1)
    assert pendulum.rig.force_n == 0
    assert pendulum.state == "fault" and cause in pendulum.reason
    assert "call reset first" in refusal(pendulum)


def test_after_a_stall_the_watchdog_has_cut_the_force_and_it_does_not_come_back(pendulum):
    pendulum.arm()
    pendulum.run(0.1)
    pendulum.stall(0.07)
    assert pendulum.rig.force_n == 0
    pendulum.run(0.2)
    assert pendulum.state == "fault" and pendulum.rig.force_n == 0


def test_it_arms_again_once_the_ports_are_back_and_the_fault_is_reset(pendulum):
    pendulum.arm()
    pendulum.rig.close()
    pendulum.run(0.1)
    pendulum.rig.drive_cable.plug()
    pendulum.rig.encoder_cable.plug()
    pendulum.steady()
    pendulum.run(1.0)
    assert pendulum.call("reset").success
    pendulum.arm()
    pendulum.run(0.1)
    assert pendulum.rig.force_n


@pytest.mark.parametrize("joint", ["cart", "joint2"])
def test_a_joint_that_does_not_move_is_named(pendulum, joint):
    pendulum.arm()
    rig = pendulum.rig
    if joint == "cart":
        rig.drive.values["motor.config.current_lim"] = 0.0
    else:
        live, stuck = rig.frame, rig.frame().counts[1]
        rig.frame = lambda: live()._replace(counts=(live().counts[0], stuck, live().counts[2]))
    pendulum.run_until("fault", 1.0)
    assert pendulum.reason.startswith(f"{joint} does not move under force")


def test_a_fall_is_braked_and_parked_before_the_fault_latches(pendulum):
    pendulum.arm()
    pendulum.run(3.0)
    pendulum.rig.plant.velocity[0, 1:] += (2.0, -3.0, 3.0)
    pendulum.run_until("fault", 3.0)
    assert "soft rail limit" in pendulum.reason or "fell" in pendulum.reason
    pendulum.run(1.0)
    assert pendulum.rig.force_n == 0 and pendulum.furthest_m < 0.45


def test_a_sac_policy_that_is_not_up_in_its_practised_time_is_parked(tmp_path):
    settings = changed(TUNED, {"coaching": {"patience_steps": 25}}, "")
    OnRig(settings, None, 0).export(policy := tmp_path / "policy.onnx", {})
    with Pendulum(tmp_path, policy) as pendulum:
        pendulum.arm()
        pendulum.run(0.9)
        assert pendulum.state == "active"
        pendulum.run_until("fault", 2.0)
        assert "fell" in pendulum.reason


def test_a_stop_ends_idle_and_a_link_that_rests_elsewhere_is_refused(pendulum):
    pendulum.arm()
    pendulum.run(0.06)
    assert pendulum.call("stop").success
    pendulum.run_until("passive", 2.0)
    pendulum.run(0.02)
    assert pendulum.rig.drive.values["current_state"] == wire.IDLE
    pendulum.steady()
    for _ in range(64):
        pendulum.rig.zero_counts += np.divide((8192, 0, 200), 64)  # a whole turn is no slip
        pendulum.run(0.001)
    pendulum.run(2.2)
    assert "joint3 rests 0.31 rad from where it hung" in refusal(pendulum)
