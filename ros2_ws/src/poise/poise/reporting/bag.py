"""The report on a bag: faults, the robot's own plots, and timing."""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from poise.recording import Recording
from poise.reporting.page import Section
from poise.reporting.panels import Panel, value
from poise.reporting.plots import EVENT_LIMIT, Plots
from poise.reporting.traces import Event, Traces
from poise_core.arrays import Array
from poise_core.errors import InputError
from poise_core.safety import State
from poise_ros.stack import DIAGNOSTICS, STEP


def bag_sections(recording: Recording, start_s: float, end_s: float) -> list[Section]:
    panels: list[Panel] = list(recording.hook.panels(recording))
    state = value(STEP.name, "state")
    signals = [s for panel in panels for s in (*panel.measured.values(), *panel.commanded.values())]
    try:
        traces = Traces(recording, [state, *signals], start_s, end_s)
    except InputError as error:
        raise InputError(f"{recording.bag.path}: {error}") from None
    plots = Plots(traces.time_s, traces[state])
    events = [e for e in traces.diagnostics.events if start_s <= traces.seconds(e.stamp_ns) + 1]
    events = [e for e in events if traces.seconds(e.stamp_ns) <= end_s]

    safety = _event_section(events, traces)
    states = {str(s): (traces.time_s, traces[state] == s) for s in State if s in traces[state]}
    plots.draw(safety, "Safety state", states, {}, bars=True)
    sections: dict[str, Section] = {}
    for panel in panels:
        measured = traces.lines(panel.measured, panel.smoothing_s)
        commanded = traces.lines(panel.commanded)
        if measured or commanded:
            section = sections.setdefault(panel.section, Section(panel.section))
            title = panel.title + f" ({panel.smoothing_s:g} s mean)" * bool(panel.smoothing_s)
            plots.draw(section, title, measured, commanded, panel.bars)
    summary = Section.of_facts("Summary", dict(_facts(recording, traces, traces[state])))
    summary.rows += [
        ("Fault", event.text.removeprefix("fault: "), True) for event in events if event.is_fault
    ][:1]
    return [summary, safety, *sections.values(), _timing_section(traces, plots)]


def _facts(recording: Recording, traces: Traces, states: Array) -> Iterator[tuple[str, str]]:
    time_s = traces.time_s
    active_s = np.diff(time_s)[states[1:] == State.ACTIVE].clip(0).sum()
    yield "Robot", f"{recording.robot} in {recording.namespace}"
    yield "Began", f"{datetime.fromtimestamp(traces.first_ns / 1e9, UTC):%Y-%m-%d %H:%M:%S} UTC"
    shown = f"{time_s[0]:.1f} to {time_s[-1]:.1f} s"
    yield "Shown", f"{shown}: {len(time_s)} steps, active for {active_s:.1f} s"
    if recording.origin:
        yield "Policy", recording.origin.policy
    if recording.bag.is_cut:
        yield "Cut off", "The recorder did not close the bag; all up to the cut is shown."


def _event_section(events: list[Event], traces: Traces) -> Section:
    section = Section("States and faults")
    if not events:
        section.note = f"There are no {DIAGNOSTICS.name} here, so no reasons can be shown."
    elif len(events) > EVENT_LIMIT:
        section.note = f"Of {len(events)} changes, faults and then the first are shown."
        events = sorted(sorted(events, key=lambda event: not event.is_fault)[:EVENT_LIMIT])
    section.rows = [(f"{traces.seconds(e.stamp_ns):.2f} s", e.text, e.is_fault) for e in events]
    return section


def _timing_section(traces: Traces, plots: Plots) -> Section:
    period_ms = 1e3 * np.diff(traces.time_s)
    median, p99 = np.percentile(period_ms, [50, 99])
    spread = f"median {median:.2f} ms, p99 {p99:.2f} ms, longest {period_ms.max():.2f} ms"
    section = Section.of_facts("Timing and latency", {"Step period": spread})
    plots.draw(section, "Step period, ms", {"period": (traces.time_s[1:], period_ms)}, {})
    latencies = {
        label: (np.array([traces.seconds(ns) for ns, _ in rows]), np.array([ms for _, ms in rows]))
        for label, rows in traces.diagnostics.timings.items()
    }
    if latencies:
        plots.draw(section, "Latency from state to command over recent steps, ms", latencies, {})
    return section
