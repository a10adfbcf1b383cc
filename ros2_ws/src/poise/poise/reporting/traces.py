"""What a report draws from a bag: its signals over time, and what the nodes said."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from poise.recording import Recording
from poise.reporting.panels import Signal
from poise_core.arrays import Array
from poise_core.errors import InputError, PoiseError
from poise_ros import messages
from poise_ros.bags.reader import Entry, decode
from poise_ros.bags.steps import Step
from poise_ros.stack import DIAGNOSTICS

STEP_LIMIT = 2_000_000
_TIMINGS = {"latency_ms": "median", "latency_max_ms": "worst"}
_ERROR_LEVEL = 2
Line = tuple[Array, Array]  # seconds and values


class Event(NamedTuple):
    stamp_ns: int
    text: str
    is_fault: bool


class Diagnostics:
    """What the stack's nodes said about themselves."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._said: dict[str, str] = {}
        self.events: list[Event] = []
        self.timings: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def note(self, entry: Entry) -> Entry:
        if (entry.topic, entry.type) != (DIAGNOSTICS.name, DIAGNOSTICS.type):
            return entry
        message = decode(entry)
        stamp_ns = messages.stamp_ns(message)
        for status in message.status:
            if not status.name.startswith(f"{self._namespace}/"):
                continue
            if self._said.get(status.name) != status.message:
                self._said[status.name] = status.message
                self.events.append(Event(stamp_ns, status.message, status.level >= _ERROR_LEVEL))
            for pair in (pair for pair in status.values if pair.key in _TIMINGS):
                with suppress(ValueError):
                    self.timings[_TIMINGS[pair.key]].append((stamp_ns, float(pair.value)))
        return entry


class Traces:
    """Every signal of the panels, over the steps from `start_s` to `end_s`."""

    def __init__(
        self, recording: Recording, signals: list[Signal], start_s: float, end_s: float
    ) -> None:
        self.diagnostics = Diagnostics(recording.namespace)
        self.first_ns = 0
        self._columns = {signal: array("f") for signal in signals}
        times_s, time_s = array("d"), 0.0
        for step in recording.steps(map(self.diagnostics.note, recording.bag)):
            self.first_ns = self.first_ns or step.stamp_ns
            time_s = self.seconds(step.stamp_ns)
            if time_s > end_s:
                break
            if time_s >= start_s:
                times_s.append(time_s)
                for signal, column in self._columns.items():
                    column.append(_sample(signal, step))
            if len(times_s) > STEP_LIMIT:
                raise InputError(f"it has over {STEP_LIMIT:,} steps; choose a part with --to")
        if len(times_s) < 2:
            raise InputError(f"it has too few steps there, as it ends at {time_s:.2f} s")
        self.time_s = np.frombuffer(times_s)

    def seconds(self, stamp_ns: int) -> float:
        return (stamp_ns - self.first_ns) / 1e9

    def __getitem__(self, signal: Signal) -> Array:
        values = np.frombuffer(self._columns[signal], np.float32)
        return np.where(np.isfinite(values), values, np.nan)

    def lines(self, signals: Mapping[str, Signal], smoothing_s: float = 0.0) -> dict[str, Line]:
        steps = round(smoothing_s / max(np.median(np.diff(self.time_s)), 1e-4))
        found = {label: self[signal] for label, signal in signals.items()}
        return {
            label: (self.time_s, _running_mean(values, steps))
            for label, values in found.items()
            if not np.isnan(values).all()
        }


def _sample(signal: Signal, step: Step) -> float:
    try:
        return signal(step)
    except (LookupError, ValueError, PoiseError):
        return math.nan


def _running_mean(values: Array, steps: int) -> Array:
    if not 1 < steps < len(values):
        return values
    known, window = ~np.isnan(values), np.ones(steps)
    counts = np.maximum(np.convolve(known, window, "same"), 1)
    return np.where(known, np.convolve(np.nan_to_num(values), window, "same") / counts, np.nan)
