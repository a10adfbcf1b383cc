"""Steps a simulated biped, one control period for each step of the stack.

The biped cannot stand still, so the simulation is paused unless it is armed.
"""

from typing import Any

import numpy as np
from nav_msgs.msg import Odometry

from poise_core.biped import constants as c
from poise_core.biped.gait import at_heel_strike
from poise_core.biped.kinematics import measure
from poise_core.biped.plant import BipedPlant
from poise_core.safety import State, Timeouts
from poise_ros.biped.messages import write_odometry
from poise_ros.driver import Driver
from poise_ros.messages import read_vector, set_stamp
from poise_ros.runtime import Runtime
from poise_ros.stack import NodeSpec

# A late step only slows the simulation down, so these are generous.
TIMEOUTS = Timeouts(state_s=1.0, command_s=1.0, stopping_s=60.0)
BRAKING_TICKS = 4 * c.STEP_TICKS  # from full speed, it marks time after three steps
ROBOT = np.zeros(1, int)


class DriverNode(Driver):
    def __init__(self, runtime: Runtime, spec: NodeSpec, plant: BipedPlant) -> None:
        device = f"the simulator ({spec.values['sim']})"
        super().__init__(runtime, spec, period_s=c.PERIOD_S, timeouts=TIMEOUTS, device=device)
        self.plant, self._stopping_at = plant, 0
        self._odom = self.publisher("odom")
        self._joints = self.vector_publisher("joint_states", c.JOINT_NAMES)
        self.put_down()

    def put_down(self) -> None:
        """Stand it at the origin, facing along x."""
        self.plant.reset(ROBOT, *at_heel_strike(np.zeros(1), np.zeros(1)))
        self._target_rad = self.plant.position[:, c.JOINT_POSITIONS].copy()

    def advance(self) -> None:
        self.plant.step(self._target_rad)

    def read(self) -> None:
        if self.safety.armed and self.active_steps > 1:
            self.advance()
            if measure(self.plant.position, self.plant.velocity).fallen[0]:
                self.safety.trip("the biped fell; call reset and arm to start again")
        position, velocity = self.plant.position[0], self.plant.velocity[0]
        self.state_arrived()
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.frame_id = "odom"
        set_stamp(odometry, self.stamp_ns)
        write_odometry(odometry, self.plant.position, self.plant.velocity)
        self._odom.publish(odometry)
        joint_rad, joint_rad_s = position[c.JOINT_POSITIONS], velocity[c.JOINT_VELOCITIES]
        self._joints.publish(self.stamp_ns, joint_rad, velocity=joint_rad_s)

    def write(self) -> None:
        self.safety.started()
        braked = self.active_steps >= self._stopping_at + BRAKING_TICKS
        if not self.active_steps or (braked and self.active_steps % c.STEP_TICKS == 1):
            self.safety.stopped()  # with both feet down

    def command(self, message: Any) -> None:
        target_rad = read_vector(message, c.JOINT_NAMES)
        if np.isfinite(target_rad).all():
            self._target_rad = target_rad
        else:
            self.safety.trip("the policy gave a target that is not finite; check the policy file")

    def halt(self) -> None:
        """Outside the armed states nothing moves."""

    def entered(self, state: State) -> None:
        if state is State.STARTING:
            self.put_down()
        elif state is State.STOPPING:
            self._stopping_at = self.active_steps
