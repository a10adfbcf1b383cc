"""A batch of Go1s in Gazebo."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from poise_core.arrays import Array, Mask
from poise_core.go1.constants import JOINT_EFFORT_NM
from poise_core.go1.motors import DRAG_NM_S_RAD
from poise_core.go1.plant import JOINT_VELOCITIES, Physics
from poise_core.plant import GRAVITY_M_S2
from poise_sim.gazebo.plant import Connect, GazeboPlant
from poise_sim.go1 import contacts
from poise_sim.go1.description import GO1

# The motors' law adds the drag. DART's own is left out of its contact solver, which would make
# a standing leg hold a wrong torque.
_BODY = replace(GO1, joints=tuple(replace(joint, damping=0.0) for joint in GO1.joints))
_MASS_KG = sum(link.mass_kg for link in GO1.links)


class Go1GazeboPlant(GazeboPlant):
    """Implements `poise_core.go1.plant.Go1Plant`."""

    def __init__(
        self, count: int, timestep_s: float, connect: Connect, terrain: Iterable[Array] = ()
    ) -> None:
        self._boxes = np.reshape(list(terrain), (-1, 6))
        super().__init__(_BODY, count, timestep_s, connect, self._boxes)
        self.torque_nm = self.applied[:, JOINT_VELOCITIES]
        self._extra_weight_w_n = np.zeros((count, 1, 3))
        self.set_servos(np.arange(count), 0.0, 0.0, JOINT_EFFORT_NM)

    @property
    def foot_force_n(self) -> Array:
        return contacts.foot_forces_n(self, self._boxes)

    @property
    def trunk_touches(self) -> Mask:
        return contacts.trunk_touches(self.position, self._boxes)

    def step(self, command: Array) -> None:
        forces = np.zeros((*command.shape[:2], self.velocity.shape[1]))
        forces[..., :3], forces[..., JOINT_VELOCITIES] = self._extra_weight_w_n, command
        super().step(forces)

    def set_servos(
        self, ids: Array, kp: Array | float, kd: Array | float, limit_nm: Array | float
    ) -> None:
        self.set_motors(ids, JOINT_VELOCITIES, kp, kd, limit_nm, DRAG_NM_S_RAD)

    def set_physics(self, ids: Array, physics: Physics) -> None:
        """Contacts are rigid, so they have no damping or hardness to set. A world has one gravity,
        so the difference pulls on the trunk, for the whole robot."""
        trunk, *legs = _BODY.links
        for copy, payload_kg, friction in zip(
            ids, physics.payload_kg, physics.friction, strict=True
        ):
            scale = 1 + float(payload_kg) / trunk.mass_kg
            inertia: Any = tuple(scale * moment for moment in trunk.inertia_kg_m2)
            loaded = replace(trunk, mass_kg=scale * trunk.mass_kg, inertia_kg_m2=inertia)
            self.set_body(copy, replace(_BODY, links=(loaded, *legs)), float(friction))
        extra_m_s2 = physics.gravity_w_m_s2 + np.array([0, 0, GRAVITY_M_S2])
        self._extra_weight_w_n[ids, 0] = (_MASS_KG + physics.payload_kg[:, None]) * extra_m_s2

    def push(self, ids: Array, change: Array) -> None:
        velocity = self.velocity[ids]
        velocity[:, : change.shape[1]] += change
        self.reset(ids, self.position[ids], velocity)
