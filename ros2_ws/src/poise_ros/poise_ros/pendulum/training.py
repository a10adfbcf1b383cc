"""The nodes of learning on a rig: the learner's, and a driver that may start again by itself.

It does so only after an episode that ended by its time or at the soft limit. A fault, the `stop`
service or anything odd while it waits takes that leave away, and only the operator gives it back.
"""

import math

import numpy as np
from sensor_msgs.msg import JointState

from poise_core.pendulum.controller import TIMING_NAMES
from poise_core.pendulum.episode import Episode
from poise_core.pendulum.estimator import Reading
from poise_core.pendulum.limits import BeltWatch, calming_gains
from poise_core.pendulum.rig import JOINT_NAMES
from poise_core.safety import State
from poise_ros.messages import read_step, read_vector
from poise_ros.node import StackNode
from poise_ros.pendulum.driver import PARKING_S, DriverNode, Terms
from poise_ros.runtime import Runtime
from poise_ros.stack import DRIVER, NodeSpec

CALMING_S = 90.0  # at most


class TrainingDriverNode(DriverNode):
    """Its `arm` service gives leave, and `begin` then arms it for each episode."""

    def __init__(self, runtime: Runtime, spec: NodeSpec) -> None:
        super().__init__(runtime, spec)
        self.safety.timeouts = self.safety.timeouts._replace(stopping_s=CALMING_S + 5)
        self.has_leave = self.braked = False
        self._belt, self._gains = BeltWatch(self._rig), calming_gains(self._rig)

    def arm(self) -> None:
        if self.safety.state is State.FAULT:
            super().arm()  # which refuses, and says why
        self.has_leave = True

    def begin(self) -> None:
        super().arm()
        self.braked, self._belt = False, BeltWatch(self._rig)

    def stop(self) -> None:
        self.has_leave = False
        super().stop()

    def entered(self, state: State) -> None:
        super().entered(state)
        self.has_leave &= state is not State.FAULT

    def _terms(self) -> Terms:
        return Terms(
            self.values["rough"], self.values["longest_delay_s"], math.inf, self.values["lag_s"]
        )

    def _check(self, reading: Reading) -> None:
        if self._belt.slipped(self._centre_m.item(), reading.position[0, 0]):
            self._distrust("the motor moves as if it had no cart to pull; check the belt")
        super()._check(reading)

    def _reach_soft_limit(self, reason: str) -> None:
        if self.safety.state is State.ACTIVE:
            self.braked = True
            self.safety.stop("the episode ended at the soft rail limit")

    def _stopping_force_n(self) -> float | None:
        """Left alone, the links would swing for many minutes."""
        elapsed_s = self.safety.elapsed_s
        if elapsed_s <= PARKING_S or not self.has_leave or self._fault_once_parked:
            return super()._stopping_force_n()
        if elapsed_s > CALMING_S or self._link.encoders.is_still():
            return None
        if self._must_brake():
            return self._rail.parking_force_n(self._centre_m, self._speed_m_s).item()
        assert self._last
        return -float(np.dot(self._gains, [self._last.position[0, 0], self._velocity[0, 0]]))


class LearnerNode(StackNode):
    """In the place of the estimator and the policy."""

    def __init__(self, runtime: Runtime, spec: NodeSpec) -> None:
        super().__init__(runtime, spec)
        self.episode: Episode | None = None
        self._commands = self.vector_publisher("joint_command", JOINT_NAMES[:1])
        self.subscribe_together(["step", "timing", "joint_states"], self._step)

    def _step(self, step: JointState, timing: JointState, joints: JointState) -> None:
        stamp, _, active_steps = read_step(step)
        episode, driver, force_n = self.episode, driver_of(self.runtime), np.zeros((1, 1))
        if episode and not episode.over:
            position = read_vector(joints, episode.rig.joint_names)
            force_n = episode.step(active_steps, position, read_vector(timing, TIMING_NAMES))
            if episode.over:
                driver.safety.stop("the episode is over")
            elif active_steps and driver.safety.state is not State.ACTIVE:
                episode.over, episode.failed = True, driver.braked
                episode.cut_short = not driver.braked
        self._commands.publish(stamp, force_n)


def driver_of(runtime: Runtime) -> TrainingDriverNode:
    node = runtime.nodes[DRIVER]
    assert isinstance(node, TrainingDriverNode)
    return node
