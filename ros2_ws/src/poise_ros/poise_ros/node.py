"""The base of every node. Its topics and parameters are those of the stack's description."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import rclpy.parameter
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from poise_core.errors import PoiseError
from poise_ros.messages import VectorPublisher, set_stamp, stamp_ns
from poise_ros.stack import SIM_TIME, NodeSpec, Parameter, Topic

if TYPE_CHECKING:
    from poise_ros.runtime import Runtime

QUEUE_DEPTH = 100  # two seconds of steps, so that a recorder that lags loses nothing


def message_type(name: str) -> Any:
    """The class of `package/msg/Type`."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), kind)


def qos(topic: Topic) -> QoSProfile:
    if topic.latched:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    if topic.external:
        return QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
    return QoSProfile(depth=QUEUE_DEPTH)


class StackNode(Node):
    def __init__(self, runtime: "Runtime", spec: NodeSpec) -> None:
        sim_time = rclpy.parameter.Parameter(
            SIM_TIME.name, value=spec.values.get(SIM_TIME.name, False)
        )
        super().__init__(
            spec.name,
            context=runtime.context,
            namespace=runtime.stack.namespace,
            parameter_overrides=[sim_time],
        )
        self.runtime = runtime
        self.spec = spec
        self.values = spec.values  # the present value of each parameter
        self._specs = {p.name: p for p in spec.parameters if p.name != SIM_TIME.name}
        for parameter in self._specs.values():
            self.declare_parameter(parameter.name, parameter.value, _descriptor(parameter), True)
        self.add_pre_set_parameters_callback(self._complete)
        self.add_on_set_parameters_callback(self._validate)
        self.add_post_set_parameters_callback(self._apply)

    def implied_parameters(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Values that follow from `changes`. All are set together, or none."""
        return {}

    def check_parameters(self, changes: dict[str, Any]) -> None:
        """Raise a PoiseError to refuse changes whose types and ranges are right."""

    def parameters_changed(self, changes: dict[str, Any]) -> None:
        """Act on accepted changes, which are already in `values`."""

    def close(self) -> None:
        """Release what the node holds. It runs on every exit, and ROS may be gone by then."""

    def set_values(self, **values: Any) -> str:
        """Change the node's own parameters, so that sliders follow. Gives any refusal."""
        return str(self.set_parameters_atomically(_parameters(values)).reason)

    def publisher(self, name: str) -> Any:
        topic = self.runtime.stack.topic(name)
        return self.create_publisher(message_type(topic.type), name, qos(topic))

    def vector_publisher(self, name: str, names: Sequence[str]) -> VectorPublisher:
        return VectorPublisher(self.publisher(name), names)

    def diagnosis(self, **status: Any) -> DiagnosticArray:
        """A message for /diagnostics with this node's status."""
        message = DiagnosticArray(
            status=[DiagnosticStatus(name=self.get_fully_qualified_name(), **status)]
        )
        set_stamp(message, self.runtime.now_ns())
        return message

    def subscribe(self, name: str, callback: Callable[[Any], None], raw: bool = False) -> None:
        """A message that `callback` refuses with a PoiseError is dropped, with a warning."""

        def deliver(message: Any) -> None:
            self.runtime.deliveries += 1
            try:
                callback(message)
            except PoiseError as error:
                self.get_logger().warning(f"{name}: {error}", throttle_duration_sec=1.0)

        topic = self.runtime.stack.topic(name)
        self.create_subscription(message_type(topic.type), name, deliver, qos(topic), raw=raw)

    def subscribe_together(self, names: Sequence[str], callback: Callable[..., None]) -> None:
        """Call back with one message of each topic, once all have come with the same stamp."""
        join = Join(len(names), callback)
        for place, name in enumerate(names):
            self.subscribe(name, partial(join.add, place))

    def _complete(self, parameters: list[Any]) -> list[Any]:
        changes = {parameter.name: parameter.value for parameter in parameters}
        for name, value in changes.items():
            # `ros2 param set vx 1` sends an integer, which rclpy refuses for a double.
            if type(value) is int and type(self.values.get(name)) is float:
                changes[name] = float(value)
            elif type(value) is float and name in self._specs:
                changes[name] = _slider_ends(self._specs[name]).get(value, value)
        return _parameters(changes | self.implied_parameters(changes))

    def _validate(self, parameters: list[Any]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            for name in changes.keys() & self._specs.keys():
                self._specs[name].checked(changes[name])
            self.check_parameters(changes)
        except PoiseError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Any]) -> None:
        changes = {parameter.name: parameter.value for parameter in parameters}
        self.values.update(changes)
        self.parameters_changed(changes)


class Join:
    """Gathers `count` messages by their stamp."""

    def __init__(self, count: int, callback: Callable[..., None]) -> None:
        self._count = count
        self._callback = callback
        self._waiting: dict[int, dict[int, Any]] = {}

    def add(self, place: int, message: Any) -> None:
        stamp = stamp_ns(message)
        group = self._waiting.setdefault(stamp, {})
        group[place] = message
        if len(group) == self._count:
            del self._waiting[stamp]
            self._callback(*[group[index] for index in range(self._count)])
        elif len(self._waiting) > QUEUE_DEPTH:
            del self._waiting[next(iter(self._waiting))]


def _parameters(values: dict[str, Any]) -> list[Any]:
    return [rclpy.parameter.Parameter(name, value=value) for name, value in values.items()]


def _slider_ends(parameter: Parameter) -> dict[float, float]:
    """rqt rounds a slider's ends to hundredths of its width, which may take them outside it."""
    if not parameter.span or parameter.span[0] == parameter.span[1]:
        return {}
    low, high = parameter.span
    scale = 100 / (high - low)
    ends = {round(end * scale) / scale: end for end in parameter.span}
    return {sent: end for sent, end in ends.items() if not low <= sent <= high}


def _descriptor(parameter: Parameter) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=parameter.description, read_only=parameter.read_only
    )
    if parameter.choices:
        descriptor.additional_constraints = "One of: " + ", ".join(parameter.choices)
    if parameter.span and parameter.span[0] < parameter.span[1]:  # rqt divides by the width
        low, high = parameter.span
        if isinstance(parameter.value, float):
            # rqt shows a slider for a finite range with step 0.
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
    return descriptor
