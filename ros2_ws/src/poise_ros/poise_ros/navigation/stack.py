"""The navigator's place in a walker's stack, which has to have `odom` and `high_level`."""

from poise_core.navigation.view import require_high_level
from poise_core.navigation.walker import Legs
from poise_core.policy import Policy
from poise_ros.stack import NodeSpec, Stack, Topic, fixed

NAVIGATOR = "navigator"
POLICY = "navigation_policy"
_INPUTS = {
    "goal": ("geometry_msgs/msg/PoseStamped", "Where to go, or where the ball has to go"),
    "map": ("nav_msgs/msg/OccupancyGrid", "Obstacles"),
    "cloud": ("sensor_msgs/msg/PointCloud2", "Ground, steps, obstacles and what hangs overhead"),
    "ball": ("geometry_msgs/msg/PointStamped", "Where the ball is"),
}
TOPICS = (
    *(Topic(name=n, type=t, description=d, external=True) for n, (t, d) in _INPUTS.items()),
    Topic(name="view", type="sensor_msgs/msg/Image", description="The maps that the policy saw"),
    Topic(name="situation", description="The goal and the body state that it saw"),
    Topic(name="plan", description="The command that it gave"),
    Topic(
        name="navigation",
        type="std_msgs/msg/String",
        description="idle, walking, reached, or standing and why",
        latched=True,
    ),
)


def with_navigator(stack: Stack, policy: Policy, legs: Legs, factory: str) -> Stack:
    """`factory` names the walker's subclass of `Navigator`."""
    require_high_level(policy, legs)
    parameters = (
        fixed(
            POLICY, policy.source, "The high-level policy's file", from_file=False, is_policy=True
        ),
        fixed(
            "map_timeout",
            1.0,
            "The robot stands when its map is older than this, s",
            span=(0.1, 5.0),
        ),
        fixed(
            "patience",
            60.0,
            "It gives up a goal that it has got no nearer to for this long, s",
            span=(1.0, 3600.0),
        ),
    )
    # A large map takes milliseconds to read, which must not fall within a control step.
    node = NodeSpec(name=NAVIGATOR, factory=factory, parameters=parameters, own_process=True)
    return stack.with_node(node).model_copy(update={"topics": (*stack.topics, *TOPICS)})
