"""The biped's nodes, topics and parameters."""

from poise_core.biped.commander import SPEED_SPANS
from poise_core.biped.observer import require_biped, styles_of
from poise_core.policy import Policy
from poise_ros.stack import DIAGNOSTICS, DRIVER, STEP, NodeSpec, Stack, Topic, fixed, slider

SERVER = "behavior_server"
NAVIGATOR_FACTORY = "poise_ros.biped.nodes:NavigatorNode"
TOPICS = (
    STEP,
    Topic(name="behavior", description="The goal for the next footstep, and the styles' weights"),
    Topic(name="joint_states", description="Joint angles and speeds"),
    Topic(name="odom", type="nav_msgs/msg/Odometry", description="The pelvis's true motion"),
    Topic(name="footsteps", description="The step that is being taken, in the frame of odom"),
    Topic(name="joint_command", description="The policy's joint targets"),
    Topic(name="action", description="The network's raw output"),
    Topic(name="cmd_vel", type="geometry_msgs/msg/Twist", description="Speeds", external=True),
    Topic(name="high_level", description="A whole goal, by name", external=True),
    DIAGNOSTICS,
)
_SPEEDS = {"vx": "Forwards, m/s", "vy": "To the left, m/s", "yaw_rate": "To the left, rad/s"}


def biped_stack(policy: Policy, driver: str, sim: str) -> Stack:
    """`driver` names the subclass of `DriverNode` that brings a simulator."""
    require_biped(policy)
    speeds = (slider(name, 0.0, span, _SPEEDS[name]) for name, span in SPEED_SPANS.items())
    styles = (
        slider(name, 0.0, (0, 1), "This style's weight in the blend")
        for name in styles_of(policy.info)
    )
    simulator = fixed("sim", sim, "Its simulator", from_file=False)
    nodes = (
        NodeSpec(
            name=SERVER,
            factory="poise_ros.biped.nodes:BehaviorServerNode",
            parameters=(*speeds, *styles),
        ),
        NodeSpec(name="policy", factory="poise_ros.biped.nodes:PolicyNode"),
        NodeSpec(name=DRIVER, factory=driver, parameters=(simulator,)),
    )
    return Stack(
        robot="biped", namespace="/biped", policy=policy.source, nodes=nodes, topics=TOPICS
    )
