"""The pendulum's nodes, topics and parameters."""

from typing import Any

from poise_core.pendulum.observer import require_fit
from poise_core.pendulum.rig import DELAY_LIMIT_S, Rig
from poise_core.policy import Policy
from poise_core.settings import parse_yaml, validate
from poise_ros.stack import DIAGNOSTICS, DRIVER, STEP, NodeSpec, Stack, Topic, fixed

EXCITER, LEARNER = "exciter", "learner"
RIG_TOLERANCE = 0.05  # the guided recipe trains on errors of 4 %
TOPICS = (
    STEP,
    Topic(name="joint_states", description="Positions, their differences, and the last force"),
    Topic(name="timing", description="When they were sampled, and when the forces arrive"),
    Topic(name="estimate", description="The state when the next force arrives; the rig's errors"),
    Topic(name="joint_command", description="The force on the cart"),
    DIAGNOSTICS,
)


def pendulum_stack(policy: Policy, rig: Rig, excite: bool = False) -> Stack:
    """To excite a rig needs no policy that fits it."""
    if excite:
        classes = {EXCITER: "ExciterNode"}
    else:
        require_fit(policy, rig, RIG_TOLERANCE)
        classes = {"state_estimator": "StateEstimatorNode", "policy": "PolicyNode"}
    nodes = [NodeSpec(name=n, factory=f"poise_ros.pendulum.nodes:{c}") for n, c in classes.items()]
    return _stack(policy.source, nodes, "driver:DriverNode", rig, {}, TOPICS)


def training_stack(
    rig: Rig, rough: bool = False, longest_delay_s: float = DELAY_LIMIT_S, lag_s: float = 0.0
) -> Stack:
    """A learner's episodes, in the learner's own process."""
    terms = {
        "rough": (rough, "The rig file may be far off"),
        "longest_delay_s": (longest_delay_s, "A longer delay is a fault"),
        "lag_s": (lag_s, "Of the force, beyond the measured delay"),
    }
    learner = NodeSpec(name=LEARNER, factory="poise_ros.pendulum.training:LearnerNode")
    topics = tuple(topic for topic in TOPICS if topic.name != "estimate")
    return _stack("", [learner], "training:TrainingDriverNode", rig, terms, topics)


def _stack(
    policy: str,
    nodes: list[NodeSpec],
    driver_class: str,
    rig: Rig,
    terms: dict[str, Any],
    topics: tuple[Topic, ...],
) -> Stack:
    values = {
        "port": ("", "The drive's serial port"),
        "encoder_port": ("", "The encoder board's serial port"),
        "drive": ("poise_ros.pendulum.odrive:ODrive", "The class that speaks to the drive"),
        "rig": (rig.model_dump_json(), "What the file named by --rig holds"),
    }
    parameters = tuple(
        fixed(name, value, description) for name, (value, description) in (values | terms).items()
    )
    driver = NodeSpec(
        name=DRIVER, factory=f"poise_ros.pendulum.{driver_class}", parameters=parameters
    )
    return Stack(
        robot="pendulum",
        namespace="/pendulum",
        policy=policy,
        nodes=(*nodes, driver),
        topics=topics,
    )


def parse_rig(text: str) -> Rig:
    """The driver's parameter `rig`."""
    return validate(Rig, parse_yaml(text, "the parameter rig"), "the parameter rig (or use --rig)")
