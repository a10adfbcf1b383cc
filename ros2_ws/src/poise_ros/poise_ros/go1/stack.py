"""The Go1's nodes, topics and parameters."""

from poise_core.go1.behavior import GAITS, PARAMETERS
from poise_core.go1.observer import require_go1
from poise_core.go1.sliders import BUILT_IN, CUSTOM, Sliders
from poise_core.policy import Policy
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

SERVER = "behavior_server"
NAVIGATOR_FACTORY = "poise_ros.go1.navigator:NavigatorNode"
_JOY = "sensor_msgs/msg/Joy"
TOPICS = (
    STEP,
    Topic(name="behavior", description="The behavior that is applied in this step"),
    Topic(name="gait_phase", description="Each foot's phase in cycles; stance is below 0.5"),
    Topic(name="joint_states", description="Joint angles, speeds and torques"),
    Topic(name="imu", type="sensor_msgs/msg/Imu", description="Attitude, gyro and accelerometer"),
    Topic(name="foot_force", description="The foot sensors' raw counts"),
    Topic(name="remote", type=_JOY, description="The Go1's remote"),
    Topic(name="body_state", description="Gravity and angular velocity in the body frame"),
    Topic(name="contacts", description="1 for each foot that touches"),
    Topic(name="odom", type="nav_msgs/msg/Odometry", description="Leg odometry"),
    Topic(name="joint_command", description="The policy's joint targets"),
    Topic(name="action", description="The network's raw output"),
    Topic(name="estimate", description="The policy's own estimates, such as speed and friction"),
    Topic(name="cmd_vel", type="geometry_msgs/msg/Twist", description="Speeds", external=True),
    Topic(name="/joy", type=_JOY, description="A gamepad", external=True),
    Topic(name="high_level", description="Any behavior parameters, by name", external=True),
    Topic(
        name="heartbeat",
        type="std_msgs/msg/Empty",
        description="Shows that an operator is there",
        external=True,
    ),
    DIAGNOSTICS,
)


def go1_stack(policy: Policy, hardware: bool) -> Stack:
    require_go1(policy)
    parameters = {
        SERVER: _server_parameters(Sliders(policy.info), hardware),
        "gait_clock": (),
        "state_estimator": (),
        "policy": (),
        DRIVER: _DRIVER_PARAMETERS,
    }
    nodes = nodes_of("poise_ros.go1", parameters)
    return Stack(robot="go1", namespace="/go1", policy=policy.source, nodes=nodes, topics=TOPICS)


_DRIVER_PARAMETERS = (
    fixed("lcm_url", "", "Where the robot's bridge is"),
    fixed("shadow", False, "Run the policy, but send nothing"),
    fixed("guard", True, "Start the process that damps the legs if this one hangs or dies"),
    fixed(
        "state_wait",
        0.004,
        "How long a step waits for a state newer than the ones it has, s",
        span=(0.0, 0.01),
    ),
)


def _server_parameters(sliders: Sliders, hardware: bool) -> tuple[Parameter, ...]:
    return (
        Parameter(
            name="behavior",
            value="default",
            description=f"Sets the sliders: {', '.join(BUILT_IN)}, or a name in behaviors_file",
        ),
        Parameter(
            name="gait", value="trot", choices=(*GAITS, CUSTOM), description="Sets theta1 to theta3"
        ),
        *(
            slider(
                name,
                sliders.defaults[name],
                span,
                f"{PARAMETERS[name].description}. Trained: {span[0]:g} to {span[1]:g}",
            )
            for name, span in sliders.spans.items()
        ),
        Parameter(name="step_in_place", value=False, description="Step even at zero speed"),
        fixed("behaviors_file", "", "A YAML file of further named behaviors"),
        fixed(
            "needs_operator",
            hardware,
            "Sliders move the robot only while an operator is live",
            from_file=False,
        ),
    )
