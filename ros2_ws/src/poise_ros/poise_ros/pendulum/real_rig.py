"""A rig as a learner's apparatus: it waits for leave and for rest, and runs each episode."""

import gc
import signal
import time
from collections.abc import Callable
from typing import Any

from poise_core.errors import PoiseError
from poise_core.pendulum.episode import Episode
from poise_core.pendulum.rig import Rig
from poise_core.safety import Clock, RefusedError, State
from poise_ros.pendulum.encoders import NOT_STILL
from poise_ros.pendulum.stack import LEARNER, training_stack
from poise_ros.pendulum.training import LearnerNode, driver_of
from poise_ros.process import caught_signals
from poise_ros.runtime import Runtime

TRIGGER = "std_srvs/srv/Trigger"
LISTENING_S = 2.1  # before each start, so that the rest and the delay are measured afresh
REST_PATIENCE_S, PATIENCE_S = 600.0, 5.0  # for the links to hang still; for any other refusal


class RealRig:
    """An `Apparatus` behind two serial ports. Between episodes the drive is idle.

    `spin` runs the nodes for a moment.
    """

    def __init__(
        self,
        ports: tuple[str, str],
        namespace: str,
        arm: bool,
        clock: Clock = time.monotonic,
        spin: Callable[[Runtime], None] = Runtime.spin_once,
    ) -> None:
        self._ports, self._namespace, self._clock, self._spin = ports, namespace, clock, spin
        self._has_leave = arm
        self._runtime: Runtime | None = None

    def connect(self, rig: Rig, *terms: Any) -> Runtime:
        """Takes what `training_stack` takes. The nodes stay for as long as that is the same."""
        stack = training_stack(rig, *terms).with_namespace(self._namespace)
        stack = stack.with_values(dict(zip(("port", "encoder_port"), self._ports, strict=True)))
        if self._runtime and self._runtime.stack != stack:
            self._listen(self._runtime, [], 0.1)  # a `stop` may have come meanwhile
            self._has_leave = driver_of(self._runtime).has_leave
            self.close()
        if not self._runtime:
            self._runtime = Runtime(stack, clock=self._clock)
            driver_of(self._runtime).has_leave = self._has_leave
        return self._runtime

    def run(self, episode: Episode) -> None:
        """A signal stops the cart as in `poise run`, and is then passed on."""
        with caught_signals() as signals:
            if runtime := self._begin(episode, signals):
                self._see_through(runtime, episode, signals)
        if not episode.over:
            episode.over = episode.cut_short = True
        if signals:
            signal.raise_signal(signal.SIGINT)

    def close(self) -> None:
        if self._runtime:
            self._runtime.close()
            self._runtime = None

    def _begin(self, episode: Episode, signals: list[int]) -> Runtime | None:
        lag_s = episode.info.trained_on.get("lag_s", 0.0)
        while True:
            if self._runtime:
                self._await_leave(self._runtime, signals)  # before new nodes forget a fault
            if signals:
                return None
            runtime = self.connect(episode.rig, episode.shakes, episode.info.delay_s[1], lag_s)
            _learner(runtime).episode = episode
            gc.collect()  # now, or it would come in the middle of a step
            self._listen(runtime, signals)
            if self._arm(runtime, signals):
                return runtime

    def _await_leave(self, runtime: Runtime, signals: list[int]) -> None:
        driver = driver_of(runtime)
        if not driver.has_leave:
            names = ["reset"] * (driver.safety.state is State.FAULT) + ["arm"]
            calls = (f"`ros2 service call {runtime.stack.full_name(n)} {TRIGGER}`" for n in names)
            driver.get_logger().warning(
                f"paused; once the rig is sound and clear, go on with {', then '.join(calls)}"
            )
        while not (driver.has_leave or signals):
            self._step(runtime)

    def _arm(self, runtime: Runtime, signals: list[int]) -> bool:
        driver = driver_of(runtime)
        began_at = sound_at = self._clock()
        while driver.has_leave and not signals:
            try:
                driver.begin()
            except RefusedError as refusal:
                now = self._clock()
                sound_at = now if str(refusal) == NOT_STILL else sound_at
                if now - sound_at > PATIENCE_S or now - began_at > REST_PATIENCE_S:
                    driver.get_logger().error(f"cannot start an episode: {refusal}")
                    driver.has_leave = False
                self._listen(runtime, signals, 0.1)
            else:
                return True
        return False

    def _see_through(self, runtime: Runtime, episode: Episode, signals: list[int]) -> None:
        driver = driver_of(runtime)
        while driver.safety.armed:
            if signals == [signal.SIGINT]:
                driver.stop()
            elif signals:
                driver.safety.trip("the process was told to end")
            self._step(runtime)
        _learner(runtime).episode = None
        if driver.distrusted:
            episode.forget()

    def _listen(self, runtime: Runtime, signals: list[int], seconds: float = LISTENING_S) -> None:
        until = self._clock() + seconds
        while self._clock() < until and not signals:
            self._step(runtime)

    def _step(self, runtime: Runtime) -> None:
        if not runtime.context.ok():
            raise PoiseError("the ROS context was shut down")
        self._spin(runtime)


def _learner(runtime: Runtime) -> LearnerNode:
    node = runtime.nodes[LEARNER]
    assert isinstance(node, LearnerNode)
    return node
