"""The biped's numbers, from DeepLoco (Peng et al. 2017), with x ahead, y left and z up.

Each of its ball joints is three hinges here.
"""

import numpy as np

PERIOD_S = 1 / 30
STEP_TICKS = 15  # control periods from one heel strike to the next
STEP_S = STEP_TICKS * PERIOD_S
PHASE_BINS = 4
FRICTION = 0.9

WAIST_Z_M, HIP_Y_M, THIGH_M, SHIN_M = 0.1, 0.085, 0.4215, 0.40987
# Each link's mass, its box's sides, and its centre from its joint.
LINKS = {
    "pelvis": (10.0, (0.12, 0.27, 0.15), (0.0, 0.0, 0.03)),
    "torso": (15.0, (0.13, 0.29, 0.33), (0.0, 0.0, 0.17)),
    "thigh": (4.5, (0.09, 0.09, 0.4215), (0.0, 0.0, -0.21075)),
    "shin": (3.0, (0.07, 0.07, 0.43), (0.0, 0.0, -0.19493)),
    "foot": (1.0, (0.177, 0.09, 0.05), (0.0518, 0.0, -0.0224)),
}
MASS_KG = 42.0
ANKLE_Z_M = 0.0474

# Each hinge's axis, limits, kp, kd and torque limit, in the order of the chain.
_WAIST = {
    "waist_yaw": (2, -1.0, 1.0, 1000, 100, 200),
    "waist_roll": (0, -0.5, 0.5, 1000, 100, 200),
    "waist_pitch": (1, -1.0, 1.0, 1000, 100, 200),
}
_LEG = {
    "hip_yaw": (2, -1.0, 1.0, 300, 30, 200),
    "hip_roll": (0, -1.2, 1.2, 300, 30, 200),
    "hip_pitch": (1, -2.57, 2.57, 300, 30, 200),
    "knee": (1, 0.0, 3.14, 300, 30, 150),
    "ankle_pitch": (1, -1.57, 1.57, 100, 10, 90),
    "ankle_roll": (0, -1.0, 1.0, 100, 10, 90),
    "ankle_yaw": (2, -1.0, 1.0, 100, 10, 90),
}
HIP_YAW, HIP_ROLL, HIP_PITCH, KNEE, ANKLE_PITCH, ANKLE_ROLL, ANKLE_YAW = range(7)
WAIST_PITCH, FIRST_LEG, SECOND_LEG = 2, 3, 10


def _names(*legs: str) -> tuple[str, ...]:
    return (*_WAIST, *(f"{leg}_{joint}" for leg in legs for joint in _LEG))


JOINT_NAMES = _names("left", "right")
ACTION_NAMES = _names("stance", "swing")  # as if the left foot were always the stance foot
JOINTS = len(JOINT_NAMES)
AXIS, LOW_RAD, HIGH_RAD, KP_NM_RAD, KD_NM_S_RAD, EFFORT_NM = np.array(
    [*_WAIST.values(), *_LEG.values(), *_LEG.values()]
).T
LAG_S = 0.1  # kd over kp: a joint follows its target this much later
JOINT_POSITIONS, JOINT_VELOCITIES = slice(7, 7 + JOINTS), slice(6, 6 + JOINTS)

MIRROR_INDEX = np.r_[:FIRST_LEG, SECOND_LEG:JOINTS, FIRST_LEG:SECOND_LEG]
MIRROR_SIGN = np.where(AXIS == 1, 1, -1).astype(np.float32)

# DeepLoco waits until the pelvis or torso touches the ground. These come first.
FALL_HEIGHT_M, FALL_TILT_RAD = 0.4, 1.2
