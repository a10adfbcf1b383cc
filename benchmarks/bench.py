"""Every benchmark in one table. Run it on an idle machine.

A word selects the rows that have it as a part of their name, as `replay` and `go1` select
`replay/go1`. The exit status is 1 if a row fails or misses its target.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import command_rows
import script_rows
from measuring import FailedError, Figure, Row, SkippedError

from poise_core.errors import InputError, unknown
from poise_ros.bags.origin import arithmetic

ROWS = command_rows.ROWS | script_rows.ROWS
HEADS = ("Row", "Usual size", "Poise", "At ten times", "Peer", "Target")
BUSY_CORES = 0.5


def selected(words: list[str]) -> dict[str, Row]:
    def named(word: str) -> list[str]:
        return [name for name in ROWS if f"/{word}/" in f"/{name}/"]

    for word in words:
        if not named(word):
            raise unknown("row", word, sorted({p for n in ROWS for p in (n, *n.split("/"))}))
    return {n: row for n, row in ROWS.items() if not words or any(n in named(w) for w in words)}


def verdict(row: Row, figures: list[Figure]) -> tuple[str, bool]:
    """The row's target, and whether every size meets it."""
    unit = figures[0].unit
    if row.at_most is not None:
        return f"at most {row.at_most:g} {unit}", all(f.value <= row.at_most for f in figures)
    if row.times_peer is not None:
        met = all(f.times_peer >= row.times_peer for f in figures)
        return f"{row.times_peer:g} times as fast", met
    if len(figures) > 1 and unit == "s":
        return "at most 11 times as long", figures[1].value <= 11 * figures[0].value
    return "", True


def cells(row: Row, folder: Path, sizes: list[float]) -> tuple[list[str], bool]:
    try:
        figures = [row.measure(folder, size) for size in sizes[: 1 + row.grows]]
    except SkippedError as reason:
        return [f"skipped: {reason}", "", "", ""], True
    except FailedError as reason:
        return [f"FAILED: {reason}", "", "", ""], False
    target, met = verdict(row, figures)
    first, *larger = figures
    peer = f"{first.peer}; Poise is {first.times_peer:.2g} times as fast" if first.peer else ""
    target = target and f"{target.strip()}: {'met' if met else 'MISSED'}"
    return [str(first), "".join(map(str, larger)), peer, target], met


def busy_cores(seconds: float = 0.25) -> float:
    """Now. The load average would still show the installation that came just before."""

    def idle_s() -> float:
        return float(Path("/proc/uptime").read_text().split()[1])

    before_s = idle_s()
    time.sleep(seconds)
    return (os.cpu_count() or 1) - (idle_s() - before_s) / seconds


def show(*texts: str) -> None:
    print("| " + " | ".join(text.replace("|", "/") for text in texts) + " |", flush=True)


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="ROW")
    parser.add_argument("--list", action="store_true", help="name the rows, and stop")
    parser.add_argument("--size", type=float, help="only this size; the usual one is 1")
    args = parser.parse_args(words)
    if args.size is not None and not 0 < args.size <= 100:
        parser.error("give a --size above 0, up to 100")
    try:
        rows = selected(args.words)
    except InputError as error:
        parser.error(str(error))
    if args.list:
        print(*(f"{name:28}{row.usual}" for name, row in rows.items()), sep="\n")
        return 0
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    machine = f"{len(os.sched_getaffinity(0))} of {os.cpu_count()} cores, {memory_gb:.0f} GB"
    print(f"{machine}, {arithmetic()}, Python {sys.version.split()[0]}")
    if (busy := busy_cores()) > BUSY_CORES:
        print(f"Other work takes {busy:.1f} cores, so these timings are too slow.")
    if args.size:
        print(f"At {args.size:g} times the usual size.")
    print()
    show(*HEADS)
    show(*["---"] * len(HEADS))
    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        for name, row in rows.items():
            texts, met = cells(row, Path(folder), [args.size] if args.size else [1, 10])
            show(name, row.usual, *texts)
            all_met &= met
    return int(not all_met)


if __name__ == "__main__":
    raise SystemExit(main())
