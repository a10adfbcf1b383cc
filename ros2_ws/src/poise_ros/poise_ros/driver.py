"""The base of every robot's driver: the one node that touches the wire."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from std_srvs.srv import Trigger

from poise_core.errors import InputError
from poise_core.safety import RefusedError, Safety, State, Timeouts
from poise_ros.messages import STEP_NAMES, stamp_ns
from poise_ros.node import StackNode
from poise_ros.runtime import Runtime
from poise_ros.stack import DIAGNOSTICS, SIM_TIME, STEP, NodeSpec

DIAGNOSTICS_PERIOD_S = 0.5
WINDOW_STEPS = 250  # timing figures cover this many steps
FOREIGN_MEMORY_S = 1.0


class Driver(StackNode):
    """Each period it publishes `step`, calls `read`, checks the timeouts and calls `write`.

    Every message of a step carries `stamp_ns`. The policy answers every state, armed or not, so
    the whole chain is known to work before anything moves.
    """

    def __init__(
        self,
        runtime: Runtime,
        spec: NodeSpec,
        *,
        period_s: float,
        timeouts: Timeouts,
        device: str,
        command_topic: str = "joint_command",
    ) -> None:
        _refuse_sim_time(spec.values)
        super().__init__(runtime, spec)
        self.safety = Safety(runtime.clock, timeouts, self._state_changed, device)
        self.stamp_ns = 0
        self.active_steps = 0
        self._device = device
        self._foreign = (
            f"a second publisher on {runtime.stack.full_name(command_topic)}, "
            "such as a played bag or another stack; stop it"
        )
        self._foreign_at = -np.inf
        self._unanswered: tuple[int, float] | None = None  # the latest state's stamp and arrival
        self._stamps: deque[int] = deque(maxlen=WINDOW_STEPS)
        self._latencies_s: deque[float] = deque(maxlen=WINDOW_STEPS)
        self._late_commands = 0
        self._ticked_at = runtime.clock()
        self._step = self.vector_publisher(STEP.name, STEP_NAMES)
        self._diagnostics = self.publisher(DIAGNOSTICS.name)
        self.subscribe(command_topic, self._command_arrived)
        self._serve("arm", self.arm)
        self._serve("stop", self.stop)
        self._serve("reset", self.safety.reset)
        runtime.every(period_s, self._tick)
        runtime.every(DIAGNOSTICS_PERIOD_S, self._publish_diagnostics)

    def read(self) -> None:
        """Read the wire. On a fresh state call `state_arrived`, check it and publish it."""
        raise NotImplementedError

    def write(self) -> None:
        """Send what this step needs apart from the policy: a ramp, a keep-alive, a stop."""
        raise NotImplementedError

    def command(self, message: Any) -> None:
        """Check and send the answer to the latest state. Called in every safety state."""
        raise NotImplementedError

    def halt(self) -> None:
        """Send the stop command now, without using ROS. Called on a fault and on every exit."""
        raise NotImplementedError

    def arm_problems(self) -> list[str]:
        """What is wrong with the robot, each with its remedy."""
        return []

    def entered(self, state: State) -> None:
        """The safety state has just changed."""

    def details(self) -> dict[str, str]:
        """Further values for /diagnostics."""
        return {}

    def tick(self) -> None:
        """A period has passed. A driver whose device sets the pace opens its steps itself."""
        self.open_step()

    def state_arrived(self, age_s: float = 0.0) -> None:
        self.safety.state_received(age_s)
        self._unanswered = self.stamp_ns, self.runtime.clock() - age_s

    def arm(self) -> None:
        """Start, or raise a RefusedError that names all that is wrong."""
        self.safety.arm(self._problems())

    def stop(self) -> None:
        self.safety.stop("the stop service was called")

    def check_parameters(self, changes: dict[str, Any]) -> None:
        _refuse_sim_time(changes)

    def close(self) -> None:
        self.halt()

    def _problems(self) -> list[str]:
        foreign = self.runtime.clock() - self._foreign_at < FOREIGN_MEMORY_S
        return [self._foreign] * foreign + list(filter(None, self.arm_problems()))

    def open_step(self) -> None:
        self.stamp_ns = self.runtime.now_ns()
        self._stamps.append(self.stamp_ns)
        state = self.safety.state
        # The count runs on through a stop, in which a policy may still have to brake or land.
        counting = state is State.ACTIVE or (state is State.STOPPING and self.active_steps)
        self.active_steps = self.active_steps + 1 if counting else 0
        self._step.publish(self.stamp_ns, (state, self.active_steps))
        # Nodes that need no state work first, so they do not lie between a state and its command.
        self.runtime.when_idle(self._run_step)

    def _tick(self) -> None:
        self._blame_stall()
        self._ticked_at = self.runtime.clock()
        self.tick()

    def _blame_stall(self) -> None:
        """A command that is late because this process did not run is not the policy's doing."""
        gap_s, limit_s = self.runtime.clock() - self._ticked_at, self.safety.timeouts.command_s
        if gap_s > limit_s / 2 and self.safety.command_age_s > limit_s:
            self.safety.trip(
                f"stale command: this process stalled for {gap_s * 1e3:.0f} ms; "
                "lighten the computer's load, or start it with `chrt -r 1`"
            )

    def _run_step(self) -> None:
        self.read()
        self.safety.watch()
        self.write()

    def _command_arrived(self, message: Any) -> None:
        stamp = stamp_ns(message)
        if self._unanswered and stamp == self._unanswered[0]:
            arrived_at, self._unanswered = self._unanswered[1], None
            self._blame_stall()
            self.safety.watch()  # after a stall, this answer is too old to use
            self.command(message)
            self.safety.command_received()
            self._latencies_s.append(self.runtime.clock() - arrived_at)
        elif self._stamps and self._stamps[0] <= stamp <= self._stamps[-1]:
            self._late_commands += 1
        else:
            self._foreign_at = self.runtime.clock()
            self.safety.trip(self._foreign)

    def _state_changed(self) -> None:
        state = self.safety.state
        if state is State.FAULT:
            self.halt()
        elif state is State.STARTING:
            self.active_steps = 0
        self.entered(state)
        # rclpy ties a severity to each line that logs.
        if state is State.FAULT:
            self.get_logger().error(self._summary())
        else:
            self.get_logger().info(self._summary())
        self.runtime.when_idle(self._publish_diagnostics)

    def _summary(self) -> str:
        return f"{self.safety.state}: {self.safety.reason}".removesuffix(": ")

    def _serve(self, name: str, action: Callable[[], None]) -> None:
        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                action()
                response.success, response.message = True, self._summary()
            except RefusedError as refusal:
                response.message = str(refusal)
            return response

        self.create_service(Trigger, name, answer)

    def _publish_diagnostics(self) -> None:
        safety = self.safety
        level, summary = DiagnosticStatus.OK, self._summary()
        if safety.state is State.FAULT:
            level = DiagnosticStatus.ERROR
        elif not safety.armed and (found := [p for p in (*self._problems(), safety.stale()) if p]):
            level, summary = DiagnosticStatus.WARN, "not ready to arm: " + "; ".join(found)
            if safety.elapsed_s > 1.0:  # a device may just be starting
                self.get_logger().warning(summary, throttle_duration_sec=10.0)
        values = {"state": str(safety.state), "reason": safety.reason}
        values |= self._timing() | self.details()
        message = self.diagnosis(
            level=level,
            message=summary,
            hardware_id=self._device,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        self._diagnostics.publish(message)

    def _timing(self) -> dict[str, str]:
        periods_ms = np.diff(self._stamps) / 1e6 if len(self._stamps) > 1 else np.array([np.nan])
        latencies_ms = 1e3 * np.sort(self._latencies_s or [np.nan])
        figures = {
            "loop_rate_hz": 1e3 / periods_ms.mean(),
            "jitter_ms": periods_ms.std(),
            "state_age_ms": 1e3 * self.safety.state_age_s,
            "latency_ms": latencies_ms[len(latencies_ms) // 2],
            "latency_max_ms": latencies_ms[-1],
        }
        texts = {name: f"{value:.2f}" for name, value in figures.items()}
        return texts | {"late_commands": str(self._late_commands)}


def _refuse_sim_time(values: dict[str, Any]) -> None:
    if values.get(SIM_TIME.name):
        raise InputError(
            "a driver refuses use_sim_time, so that a played bag cannot move a robot; "
            "to follow a bag, name the other nodes with --only"
        )
