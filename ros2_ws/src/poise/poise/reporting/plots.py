"""Plots of a bag against time."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from poise.reporting.page import Section, thinned
from poise.reporting.traces import Line
from poise_core.arrays import Array
from poise_core.safety import State

CLOSE_UP_S = 3.0
EVENT_LIMIT = 200


class Plots:
    """The whole time on the left. On the right, a close-up: of the first fault, if there is one."""

    def __init__(self, time_s: Array, states: Array) -> None:
        faulted = states == State.FAULT
        self._faults_s = time_s[1:][faulted[1:] & ~faulted[:-1]]
        self._spans = [(time_s.min(), time_s.max())]
        if np.ptp(time_s) > 2 * CLOSE_UP_S:
            active_s = time_s[states == State.ACTIVE]
            if len(self._faults_s):
                end_s = self._faults_s[0] + CLOSE_UP_S / 6
            else:
                shown_s = active_s if len(active_s) else time_s
                end_s = shown_s[len(shown_s) // 2] + CLOSE_UP_S / 2
            self._spans.append((end_s - CLOSE_UP_S, end_s))

    def draw(
        self,
        section: Section,
        title: str,
        measured: Mapping[str, Line],
        commanded: Mapping[str, Line],
        bars: bool = False,
    ) -> None:
        with section.figure(title, 1.9) as figure:
            figure.subplots_adjust(0.06, 0.14, 0.94, 0.85, wspace=0.05)
            ratios = (2.3, 1)[: len(self._spans)]
            row = figure.subplots(1, len(ratios), width_ratios=ratios, squeeze=False)[0]
            for axes, span_s in zip(row, self._spans, strict=True):
                kinds = [
                    {k: _within(v, span_s) for k, v in d.items()} for d in (measured, commanded)
                ]
                (_draw_bars if bars else _draw_lines)(axes, *kinds)
                for fault_s in self._faults_s[:EVENT_LIMIT]:
                    axes.axvline(fault_s, color="#b00020")
                axes.set_xlim(span_s)
                axes.xaxis.set_major_formatter("{x:g} s")
            row[0].set_title(title)
            if len(row) > 1:
                row[1].yaxis.tick_right()
                row[1].spines[["left", "right"]].set_visible(False)
                row[0].axvspan(*self._spans[1], color="black", alpha=0.06, linewidth=0)
            entries = dict(zip(*reversed(row[0].get_legend_handles_labels()), strict=True))
            entries = dict(sorted(entries.items(), key=lambda entry: entry[0] == "commanded"))
            if len(entries) > 1:
                figure.legend(entries.values(), entries, loc="upper right", ncols=8, borderpad=0)


def _within(line: Line, span_s: tuple[float, float]) -> Line:
    time_s, values = line
    inside = np.convolve((time_s >= span_s[0]) & (time_s <= span_s[1]), np.ones(3))[1:-1] > 0
    return time_s[inside], values[inside]


def _draw_lines(axes: Axes, measured: Mapping[str, Line], commanded: Mapping[str, Line]) -> None:
    for place, label in enumerate(dict.fromkeys([*measured, *commanded])):
        if label in measured:
            axes.plot(*thinned(*measured[label]), color=f"C{place}", label=label)
        if label in commanded:
            both = label in measured
            color, name = ("#777", "commanded") if both else (f"C{place}", label)
            axes.plot(*thinned(*commanded[label]), "--", color=color, label=name, zorder=1.5)


def _draw_bars(axes: Axes, measured: Mapping[str, Line], commanded: Mapping[str, Line]) -> None:
    labels = list(dict.fromkeys([*measured, *commanded]))
    for lines, name, color, half in (
        (commanded, "commanded", "#c4c4c4", 0.42),
        (measured, "measured", "C0", 0.22 if commanded else 0.35),
    ):
        for label, (time_s, on) in lines.items():
            edges = np.flatnonzero(np.diff(on > 0.5, prepend=False, append=False))
            starts, ends = time_s[edges.clip(max=len(time_s) - 1)].reshape(-1, 2).T
            rows = (labels.index(label) - half, 2 * half)
            spans = list(zip(starts, ends - starts, strict=True))
            axes.broken_barh(spans, rows, facecolor=color, linewidth=0, label=name)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(False, axis="y")
