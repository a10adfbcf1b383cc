"""What a robot's part of a report is made of."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from poise_ros.bags.steps import Step

Signal = Callable[[Step], float]  # where it raises LookupError or ValueError, the line has a gap


@dataclass(frozen=True)
class Panel:
    """One plot against time. A label in both mappings is drawn in one colour.

    A panel that the bag has no values for is left out.
    """

    section: str
    title: str  # with its unit
    measured: Mapping[str, Signal] = field(default_factory=dict)
    commanded: Mapping[str, Signal] = field(default_factory=dict)
    smoothing_s: float = 0.0  # a running mean of the measured lines
    bars: bool = False  # the signals are on or off, and each label gets a row


def value(topic: str, name: str, field: str = "position") -> Signal:
    """One value of a named vector."""
    return lambda step: step.value(topic, name, field)


def while_active(signal: Signal) -> Signal:
    """A policy also answers while it is not in charge, and those answers go nowhere."""
    return lambda step: signal(step) if step.active_steps else math.nan
