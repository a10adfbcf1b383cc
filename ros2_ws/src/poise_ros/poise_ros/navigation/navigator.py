"""Turns a goal, a map and odometry into a walker's `high_level` stream."""

from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger

from poise_core.arrays import Array
from poise_core.errors import InputError
from poise_core.navigation import view as v
from poise_core.navigation.maps import FRAME, Cloud, Grid, read_pose, read_xy, require_frame
from poise_core.navigation.pilot import STANDING, Decision, Feed, Pilot
from poise_core.navigation.walker import Legs
from poise_core.policy import Policy
from poise_core.safety import State
from poise_ros.driver import DIAGNOSTICS_PERIOD_S
from poise_ros.messages import read_step, set_stamp, stamp_ns
from poise_ros.navigation.stack import POLICY
from poise_ros.node import StackNode
from poise_ros.runtime import Runtime
from poise_ros.stack import DIAGNOSTICS, STEP, NodeSpec

BODY_FRAME = "base_link"
REPEAT_NS = 100_000_000  # a command is sent again well before its receiver lets it expire


class Navigator(StackNode):
    legs: Legs

    def __init__(self, runtime: Runtime, spec: NodeSpec) -> None:
        super().__init__(runtime, spec)
        legs, values = self.legs, self.values
        self.pilot = pilot = Pilot(
            Policy.load(values[POLICY]),
            legs,
            runtime.clock,
            values["map_timeout"],
            values["patience"],
        )
        self._armed, self._now_ns, self._sent_ns, self._status = False, 0, 0, ""
        self._commands = self.vector_publisher("high_level", (*legs.names, *legs.held))
        self._plans = self.vector_publisher("plan", legs.names)
        names = v.situation_names(legs, pilot.dribbles)
        self._situations = self.vector_publisher("situation", names)
        self._views, self._statuses, self._diagnostics = map(
            self.publisher, ("view", "navigation", DIAGNOSTICS.name)
        )
        self.subscribe(STEP.name, self._step)
        self.subscribe("goal", self._goal_arrived)
        self.subscribe("odom", partial(_feed, pilot.odometry, lambda m: read_pose(m.pose.pose)))
        if pilot.dribbles:
            self.subscribe("ball", partial(_feed, pilot.ball, _read_ball))
        else:
            self.subscribe("map", partial(_feed, pilot.map, Grid))
            self.subscribe("cloud", partial(_feed, pilot.map, Cloud))
        self.create_service(Trigger, "cancel_goal", self._cancel)
        runtime.every(DIAGNOSTICS_PERIOD_S, self._publish_diagnostics)

    def on_beat(self, active_steps: int) -> bool | None:
        """Whether to decide in this step, if the walker's gait sets the time."""
        return None

    def _step(self, step: JointState) -> None:
        self._now_ns, state, active_steps = read_step(step)
        pilot, before = self.pilot, self.pilot.state
        self._armed = state in (State.STARTING, State.ACTIVE)
        if not self._armed:
            pilot.cancel()  # a goal must not outlive a stop, and set off the next run
        on_beat = self.on_beat(active_steps)
        decision = pilot.step(self._now_ns, on_beat) if state is State.ACTIVE else None
        due = decision or pilot.state != before or not 0 <= self._now_ns - self._sent_ns < REPEAT_NS
        if due and pilot.command is not None:
            self._commands.publish(self._now_ns, [*pilot.command[0], *self.legs.held.values()])
            self._sent_ns = self._now_ns
        if decision:
            self._publish_decision(decision)
        self._publish_status()

    def _goal_arrived(self, goal: PoseStamped) -> None:
        if not self._armed:
            raise InputError("the robot is not armed; arm it, and then give the goal")
        try:
            require_frame(goal, FRAME, BODY_FRAME)
            xy, pose = read_xy(goal.pose.position), self.pilot.odometry.value
            if goal.header.frame_id == BODY_FRAME:
                if pose is None or self.pilot.odometry.problem(self._now_ns):
                    raise InputError(f"there is no odometry to place it by; give it in {FRAME}")
                xy = pose[:2] + v.turned(xy[None], pose[2:])[0]
        except InputError as error:
            self.pilot.give_up(f"the goal was refused: {error}")  # whoever sent it wants no other
        else:
            self.pilot.go(xy)

    def _cancel(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self.pilot.command is not None:
            self.pilot.give_up("")  # or the last command would hold until it expired
            self._commands.publish(self._now_ns, [*self.pilot.command[0], *self.legs.held.values()])
        self.pilot.cancel()
        response.success, response.message = True, self.pilot.state
        return response

    def _publish_decision(self, decision: Decision) -> None:
        if decision.view is not None:
            pixels = v.picture(decision.view)
            height, width = pixels.shape
            image = Image(height=height, width=width, step=width, encoding="mono8")
            image.data, image.header.frame_id = array("B", pixels.tobytes()), BODY_FRAME
            set_stamp(image, self._now_ns)
            self._views.publish(image)
        self._situations.publish(self._now_ns, decision.situation)
        self._plans.publish(self._now_ns, decision.command)

    def _publish_status(self) -> None:
        status = f"{self.pilot.state}: {self.pilot.reason}".removesuffix(": ")
        if status == self._status:
            return
        self._status = status
        self._statuses.publish(String(data=status))
        if self.pilot.state == STANDING:
            self.get_logger().warning(status)
        else:
            self.get_logger().info(status)

    def _publish_diagnostics(self) -> None:
        problem = self.pilot.reason or self.pilot.problem(self._now_ns)
        message = self.diagnosis(
            level=DiagnosticStatus.WARN if problem else DiagnosticStatus.OK,
            message=f"{self.pilot.state}: {problem}".removesuffix(": "),
        )
        self._diagnostics.publish(message)


def _feed(feed: Feed[Any], read: Callable[[Any], Any], message: Any) -> None:
    try:
        feed.put(read(message), stamp_ns(message))
    except InputError as error:
        feed.refuse(str(error))
        raise


def _read_ball(ball: Any) -> Array:
    require_frame(ball, FRAME)
    return read_xy(ball.point)
