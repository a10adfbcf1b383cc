"""The plain description of a robot's stack. It needs no ROS, and travels between processes."""

import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from poise_core.errors import InputError, unknown
from poise_core.settings import Settings, Span, read_yaml, split_assignment

Value = bool | int | float | str
Origin = Literal["default", "file", "command line"]
VECTOR = "sensor_msgs/msg/JointState"
DRIVER = "driver"
_NAMESPACE = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]{0,63}){1,3}")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Parameter(Settings):
    """A node's parameter. Its type is that of `value`; with a span it is a slider in rqt."""

    name: str
    value: Value
    description: str
    span: Span | None = None
    choices: tuple[str, ...] = ()
    read_only: bool = False
    from_file: bool = True  # if not, what was dumped in simulation cannot carry over to a robot
    is_policy: bool = False  # it names a policy, of which a bag keeps a copy
    origin: Origin = "default"

    @property
    def given(self) -> bool:
        return self.origin != "default"

    def checked(self, value: Any) -> Value:
        kind: Any = type(self.value)
        if kind is float and type(value) is int and abs(value) < 2**63:
            value = float(value)
        if type(value) is not kind or (kind is float and not math.isfinite(value)):
            raise InputError(f"{self.name} is {reprlib.repr(value)}; give {_KINDS[kind]}")
        if self.span and not self.span[0] <= value <= self.span[1]:
            low, high = self.span
            raise InputError(f"{self.name} is {value}; give a value from {low:g} to {high:g}")
        if self.choices and value not in self.choices:
            raise unknown(self.name, value, self.choices)
        return value

    def parsed(self, text: str) -> Any:
        """A command line's text in this parameter's type, if it can be read as that."""
        if isinstance(self.value, bool):
            return {"true": True, "false": False}.get(text.lower(), text)
        try:
            return type(self.value)(text)
        except ValueError:
            return text


def fixed(name: str, value: Value, description: str, **more: Any) -> Parameter:
    """One that cannot change while its node runs."""
    return Parameter(name=name, value=value, description=description, read_only=True, **more)


def slider(name: str, value: float, span: tuple[float, float], description: str) -> Parameter:
    return Parameter(name=name, value=value, span=span, description=description)


SIM_TIME = Parameter(name="use_sim_time", value=False, description="Follow /clock")


class Topic(Settings):
    name: str  # under the stack's namespace unless it starts with a slash
    type: str = VECTOR
    description: str
    external: bool = False  # others publish it, so it is read best effort, which matches any QoS
    latched: bool = False


STEP = Topic(
    name="step",
    description="Opens each control step: the safety `state` and the count of `active_steps`",
)
DIAGNOSTICS = Topic(
    name="/diagnostics",
    type="diagnostic_msgs/msg/DiagnosticArray",
    description="State, reason for a stop, loop rate, jitter, state age and latency",
)

SERVICES = {  # every driver's, each a std_srvs/srv/Trigger
    "arm": "Start, or refuse and name all that is wrong",
    "stop": "Stop in order",
    "reset": "Clear a latched fault",
}


class NodeSpec(Settings):
    name: str
    factory: str  # "module:Class", a StackNode
    parameters: tuple[Parameter, ...] = ()
    own_process: bool = False  # even when the others share one
    beside_driver: bool = False  # even when the others have one each

    @property
    def values(self) -> dict[str, Any]:
        return {parameter.name: parameter.value for parameter in self.parameters}


def nodes_of(package: str, parameters: Mapping[str, Iterable[Parameter]]) -> tuple[NodeSpec, ...]:
    """A node for each name: `gait_clock` is the class `GaitClockNode` in the module of its name."""
    return tuple(
        NodeSpec(
            name=name,
            factory=f"{package}.{name}:{name.title().replace('_', '')}Node",
            parameters=tuple(values),
        )
        for name, values in parameters.items()
    )


class Stack(Settings):
    robot: str
    namespace: str
    policy: str  # the policy file's path
    nodes: tuple[NodeSpec, ...]
    topics: tuple[Topic, ...]

    def node(self, name: str) -> NodeSpec:
        nodes = {node.name: node for node in self.nodes}
        if name not in nodes:
            raise unknown("node", name, nodes)
        return nodes[name]

    def topic(self, name: str) -> Topic:
        return {topic.name: topic for topic in self.topics}[name]

    def full_name(self, name: str) -> str:
        return name if name.startswith("/") else f"{self.namespace}/{name}"

    def with_namespace(self, namespace: str) -> Self:
        full = "/" + namespace.strip("/")
        if not _NAMESPACE.fullmatch(full) or "__" in full:
            raise InputError(
                f"{reprlib.repr(namespace)} is no ROS namespace; write one like /{self.robot}_left"
            )
        return self.model_copy(update={"namespace": full})

    def with_node(self, node: NodeSpec) -> Self:
        return self.model_copy(update={"nodes": (*self.nodes, node)})

    def with_values(self, values: Mapping[str, Any], as_text: bool = False) -> Self:
        """Set `node.name`, or `name` on every node that has it."""
        stack = self
        for key, value in values.items():
            stack = stack._with_value(key, value, as_text, "command line")
        return stack

    def with_assignments(self, assignments: Iterable[str]) -> Self:
        """Apply a command line's `NAME=VALUE` words."""
        values = {}
        for name, text in map(split_assignment, assignments):
            values[name.strip().removesuffix(":")] = text.strip()
        return self.with_values(values, as_text=True)

    def with_file(self, path: Path) -> Self:
        """Apply a ROS 2 parameter file. Sections for nodes elsewhere are theirs to read."""
        stack, used = self, False
        data = read_yaml(path)
        try:
            for pattern, values in _sections(data, ""):
                nodes = [n for n in self.nodes if _matches(pattern, self.full_name(n.name))]
                space, _, name = pattern.rpartition("/")
                if not nodes and space == self.namespace:
                    raise unknown("node", name, [node.name for node in self.nodes])
                for key, value in values.items() if nodes else ():
                    if key == "start_type_description_service":  # `ros2 param dump` adds it
                        continue
                    owners = [n for n in nodes if key in n.values or key == SIM_TIME.name]
                    for node in owners or nodes[:1]:
                        stack = stack._with_value(f"{node.name}.{key}", value, False, "file")
                used = used or bool(nodes)
            if not used:
                example = self.full_name(self.nodes[0].name)
                raise InputError(f"no section is for this stack; name one like `{example}:`")
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return stack

    def _with_value(self, key: str, value: Any, as_text: bool, origin: Origin) -> Self:
        owner, _, name = key.rpartition(".")
        candidates = [self.node(owner)] if owner else self.nodes
        changed = {}
        for node in candidates:
            parameters = {parameter.name: parameter for parameter in node.parameters}
            if old := parameters.get(name, SIM_TIME if name == SIM_TIME.name else None):
                new = old.checked(old.parsed(value) if as_text else value)
                if old.from_file or origin != "file":
                    parameters[name] = old.model_copy(update={"value": new, "origin": origin})
                changed[node.name] = node.model_copy(update={"parameters": (*parameters.values(),)})
        if not changed:
            raise unknown("parameter", name, dict.fromkeys(n for c in candidates for n in c.values))
        return self.model_copy(update={"nodes": tuple(changed.get(n.name, n) for n in self.nodes)})


def _sections(data: Any, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(data, dict) or prefix.count("/") > 8:
        raise InputError(
            f"{prefix.lstrip('/')}: put values under a node's name and `ros__parameters:`"
        )
    for key, inner in data.items():
        if key == "ros__parameters" and isinstance(inner, dict):
            yield prefix, inner
        else:
            yield from _sections(inner, f"{prefix}/{str(key).strip('/')}")


def _matches(pattern: str, full_name: str) -> bool:
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    parts = [wildcards.get(part, "/" + re.escape(part)) for part in pattern.split("/")[1:]]
    return re.fullmatch("".join(parts), full_name) is not None
