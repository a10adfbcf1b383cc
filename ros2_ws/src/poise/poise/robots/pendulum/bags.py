"""The pendulum's part of `poise replay`, `poise report` and `poise identify`."""

import itertools
from collections.abc import Iterator

import numpy as np

from poise.recording import Recording
from poise.reporting.panels import Panel, Signal, value, while_active
from poise_core.errors import InputError
from poise_core.pendulum import controller
from poise_core.pendulum.controller import TIMING_NAMES
from poise_core.pendulum.estimator import Reading
from poise_core.pendulum.observer import rig_of
from poise_core.pendulum.rig import JOINT_NAMES, Rig
from poise_core.policy import Policy
from poise_core.rotation import wrapped
from poise_ros.bags.replay import Vector
from poise_ros.bags.steps import Step
from poise_ros.pendulum.stack import parse_rig
from poise_ros.stack import DRIVER

OUTPUTS = ("estimate", "joint_command")
TOPICS = (*OUTPUTS, "joint_states", "timing")
READ_STEPS_LIMIT = 30_000  # identification needs a tenth of that


class Controller:
    memory_steps = 10**9  # the estimator never forgets, so a run is checked from its arming

    def __init__(self, _: Recording, policy: Policy) -> None:
        self._estimator = controller.StateEstimator(rig_of(policy))
        self._policy = controller.Controller.of(policy)

    def step(self, step: Step) -> dict[str, Vector]:
        if not step.has("joint_states", "timing"):
            return {}
        when = step.stamp_ns, step.active_steps
        position = step.vector("joint_states", self._estimator.rig.joint_names)
        row = self._estimator.step(*when, position, step.vector("timing", TIMING_NAMES))
        force_n = self._policy.step(*when, row)
        return {
            "estimate": (self._estimator.names, row),
            "joint_command": (JOINT_NAMES[:1], force_n),
        }


def recorded_rig(recording: Recording) -> Rig | None:
    text = recording.parameter(DRIVER, "rig", "")
    return parse_rig(text) if text else None


def driven_runs(recording: Recording, rig: Rig) -> Iterator[Reading]:
    """The readings of each unbroken stretch of steps in which the drive was on."""
    driven = (s for s in recording.steps() if s.active_steps and s.has("joint_states", "timing"))
    numbered = enumerate(itertools.islice(driven, READ_STEPS_LIMIT))
    for _, group in itertools.groupby(numbered, lambda pair: pair[1].active_steps - pair[0]):
        steps = [step for _, step in group]
        position = np.vstack([step.vector("joint_states", rig.joint_names) for step in steps])
        timing = np.vstack([step.vector("timing", TIMING_NAMES) for step in steps])
        if not (np.isfinite(position).all() and np.isfinite(timing).all()):
            raise InputError("it holds readings that are not numbers; record again")
        yield controller.reading_from(position, timing)


def panels(_: Recording) -> Iterator[Panel]:
    links = range(1, len(JOINT_NAMES))
    tilts = {f"link {i}": _tilt_rad(i) for i in links}
    yield Panel("Motion", "Each link's angle from upright, rad", tilts)
    yield Panel("Motion", "Cart position, m", {"cart": value("joint_states", "cart")})
    rates = {JOINT_NAMES[i]: value("joint_states", JOINT_NAMES[i], "velocity") for i in links}
    yield Panel("Motion", "Joint rates, rad/s", rates)
    yield Panel("Motion", "Force on the cart, N", {"force": value("timing", "force_n")})
    yield Panel("Estimator", "From sample to force, ms", {"delay": _delay_ms})
    yield Panel("Estimator", "The drive's strength", {"gain": _estimated("gain")})
    yield Panel("Estimator", "Cart friction, N", {"friction": _estimated("friction_n")})
    for key in ("mass_kg", "length_m", "centre_m"):
        errors = {f"link {i}": _estimated(f"links.{i - 1}.{key}") for i in links}
        yield Panel("Estimator", f"Error of {key}, as a share of the policy's", errors)


def _tilt_rad(link: int) -> Signal:
    def signal(step: Step) -> float:
        angles = [step.value("joint_states", name) for name in JOINT_NAMES[1 : link + 1]]
        return float(np.abs(wrapped(np.sum(angles))))

    return signal


def _delay_ms(step: Step) -> float:
    return 1e3 * step.value("timing", "delay_s")


def _estimated(name: str) -> Signal:
    return while_active(value("estimate", name))
