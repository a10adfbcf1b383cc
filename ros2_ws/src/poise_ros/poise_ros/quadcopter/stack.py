"""The quadcopter's nodes, topics and parameters."""

from poise_core.policy import Policy
from poise_core.quadcopter.autopilot import DIALECTS, PX4
from poise_core.quadcopter.fence import Fence
from poise_core.quadcopter.observer import require_quadcopter
from poise_ros.stack import (
    DIAGNOSTICS,
    DRIVER,
    STEP,
    Parameter,
    Stack,
    Topic,
    fixed,
    nodes_of,
    slider,
)

SERVER = "goal_server"
COMMAND = "attitude_command"
SETPOINT_DELAY_S = 0.02  # the share of the trained delay that is left for the way back
TOPICS = (
    STEP,
    Topic(name="odom", type="nav_msgs/msg/Odometry", description="The autopilot's odometry"),
    Topic(name="flight", description="Home, the heading that is held, and the hover thrust"),
    Topic(name="goal", description="The goal of this step, in the frame of odom"),
    Topic(name=COMMAND, description="The policy's thrust, roll and pitch"),
    Topic(name="action", description="The network's raw output"),
    Topic(name="push", description="The acceleration that the commands do not explain"),
    Topic(
        name="goal_pose",
        type="geometry_msgs/msg/PoseStamped",
        description="Where to fly; a height of 0 keeps the present one",
        external=True,
    ),
    DIAGNOSTICS,
)
AUTOPILOT = fixed("autopilot", PX4.name, "The firmware behind MAVROS", choices=tuple(DIALECTS))


def quadcopter_stack(policy: Policy) -> Stack:
    require_quadcopter(policy)
    parameters = {SERVER: _SERVER_PARAMETERS, "policy": (), DRIVER: _driver_parameters(policy)}
    nodes = nodes_of("poise_ros.quadcopter", parameters)
    return Stack(
        robot="quadcopter",
        namespace="/quadcopter",
        policy=policy.source,
        nodes=nodes,
        topics=TOPICS,
    )


def fence_of(stack: Stack) -> Fence:
    values = stack.node(DRIVER).values
    return Fence(values["fence_reach"], values["fence_height"])


# The goal server gives the first three the fence as their range.
_SERVER_PARAMETERS = (
    Parameter(name="east", value=0.0, description="The goal, from home, m", from_file=False),
    Parameter(name="north", value=0.0, description="The goal, from home, m", from_file=False),
    Parameter(name="height", value=1.0, description="The goal, above home, m"),
    slider("speed", 1.0, (0.2, 2.0), "At which the goal moves, m/s"),
    slider("arrival_radius", 0.15, (0.05, 2.0), "Within which a waypoint's wait begins, m"),
    Parameter(name="waypoints", value="", description="A CSV file of east, north, height, wait"),
)


def _driver_parameters(policy: Policy) -> tuple[Parameter, ...]:
    max_delay_s = max(round(policy.info.delay_s[1] - SETPOINT_DELAY_S, 3), 0.04)
    limits = (
        ("fence_reach", 3.0, (0.5, 1000.0), "From home to each wall of the fence, m"),
        ("fence_height", 3.0, (1.0, 500.0), "From home to the ceiling of the fence, m"),
        ("max_thrust", 1.0, (0.2, 1.0), "The most thrust that is commanded"),
        ("max_tilt", 0.6, (0.1, 0.8), "The most tilt that is commanded, rad"),
        ("tilt_guard", 1.2, (0.4, 3.2), "The tilt at which the autopilot takes over, rad"),
        ("min_battery", 0.2, (0.0, 0.9), "The charge at which it lands, from 0 to 1"),
        ("max_delay", max_delay_s, (0.0, 1e9), "Of odometry, to arm, s"),
    )
    return (
        fixed("mavros", "", "The namespace of MAVROS", from_file=False),
        AUTOPILOT,
        fixed("hover_thrust", 0.0, "0: the autopilot's own figure", span=(0.0, 0.9)),
        *(fixed(name, value, meaning, span=span) for name, value, span, meaning in limits),
    )
