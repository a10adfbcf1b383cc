"""A training run and its folder: progress, curves, checkpoints, and stopping and resuming."""

import fcntl
import json
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from torch.utils.tensorboard import SummaryWriter

from poise_core.errors import InputError
from poise_core.files import replacing
from poise_learn import ranks
from poise_learn.checkpoint import load_checkpoint, save_checkpoint
from poise_learn.plan import CHECKPOINT_FILE, CURVES_FILE, POLICY_FILE, Plan
from poise_learn.trainer import Pooling, Trainer

CHECKPOINT_EVERY_S = 20.0
# Fine-tuning repeats this last part of the schedule, where noise and rates are already low.
FINE_TUNING_SHARE = 0.2


class Run:
    def __init__(
        self,
        folder: Path,
        plan: Plan,
        trainer: Trainer,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._folder, self._plan, self._trainer, self._clock = folder, plan, trainer, clock
        self.samples, self.seconds = 0, 0.0
        self._curves_bytes = 0
        self._share = FINE_TUNING_SHARE if plan.start else 1.0

    @property
    def progress(self) -> float:
        by_time = self.seconds / (60 * self._plan.minutes) if self._plan.minutes else 0.0
        return min(1.0, max(self.samples / (self._share * self._trainer.budget), by_time))

    def start_from(self, parts: dict[str, Any]) -> None:
        """Take over what an earlier run has learned, but not its samples, time or curves."""
        for name, part in self._trainer.parts.items():
            ours, theirs = _shapes(part.state_dict()), _shapes(parts[name])
            if ours and ours != theirs:
                raise InputError(
                    f"the {name} of {self._plan.start} has another size than these settings "
                    "give; keep the sizes of its networks, or leave out --start"
                )
            # A part may hold what is true only of the earlier run, as a replay buffer does.
            getattr(part, "start_from", part.load_state_dict)(parts[name])

    def train(self) -> bool:
        """Go on from the folder's checkpoint, if any. False if a signal ended the run early."""
        if ranks.rank():
            with _signals() as received:
                self._catch_up()
                for _ in self._iterations(received):
                    pass
        else:
            self._lead()
        return self.progress >= 1

    def _lead(self) -> None:
        """Only rank 0 touches the folder, so machines need not share a disk."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / CURVES_FILE).open("ab", buffering=0) as curves:
            try:
                fcntl.flock(curves, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is training in {self._folder}; stop it") from None
            self._restore()
            curves.truncate(self._curves_bytes)  # what came after the checkpoint is run again
            board = SummaryWriter(str(self._folder / "tensorboard"), purge_step=self.samples + 1)
            with _signals() as received, _progress_bar() as bar, board:
                self._save()
                self._catch_up()
                for metrics in self._shown_and_saved(self._iterations(received), bar):
                    row = {"samples": self.samples, "seconds": round(self.seconds, 3), **metrics}
                    self._curves_bytes += curves.write(json.dumps(row).encode() + b"\n")
                    for name, value in metrics.items():
                        board.add_scalar(name, value, self.samples)
                self._save()

    def _catch_up(self) -> None:
        """The other ranks start from the checkpoint that rank 0 has just written."""
        if ranks.count() > 1:
            path = self._folder / CHECKPOINT_FILE
            data = ranks.from_first(path.read_bytes)
            if ranks.rank():
                self._load(load_checkpoint(path, data))

    def _iterations(self, received: list[int]) -> Iterator[dict[str, float]]:
        """All ranks count all samples, keep rank 0's time, and stop when any has a signal."""
        began_s = self._clock() - self.seconds
        while self.progress < 1 and not ranks.total(np.array(len(received))):
            samples, metrics = self._trainer.iterate(1 - self._share + self._share * self.progress)
            seconds = self._clock() - began_s
            if ranks.count() > 1:
                samples, seconds, metrics = self._pooled(samples, seconds, metrics)
            self.samples, self.seconds = self.samples + samples, seconds
            yield metrics

    def _pooled(self, *report: Any) -> tuple[int, float, dict[str, float]]:
        for part in self._trainer.parts.values():
            if isinstance(part, Pooling):
                part.pool(ranks.total)
        reports = map(json.loads, ranks.gathered(json.dumps(report).encode()))
        samples, seconds, metrics = zip(*reports, strict=True)
        means = {name: fmean(m[name] for m in metrics if name in m) for name in metrics[0]}
        return sum(samples), seconds[0], means

    def _shown_and_saved(
        self, iterations: Iterator[dict[str, float]], bar: Progress
    ) -> Iterator[dict[str, float]]:
        line = bar.add_task(self._plan.task, total=1.0, status="starting")
        saved_s = self.seconds
        for metrics in iterations:
            yield metrics
            status = self._status(metrics)
            bar.update(line, completed=self.progress, status=status)
            if self.seconds - saved_s >= CHECKPOINT_EVERY_S or self._plan.hardware:
                self._save()
                saved_s = self.seconds
                if not bar.console.is_terminal:
                    print(f"{self.progress:4.0%} {status}", flush=True)

    def _status(self, metrics: dict[str, float]) -> str:
        left_s = round(self.seconds * (1 / max(self.progress, 1e-3) - 1))
        first = [f"{name} {value:.3g}" for name, value in list(metrics.items())[:3]]
        time_left = f"{left_s // 60}:{left_s % 60:02} left"
        return ", ".join([time_left, f"{self.samples / 1e6:.2f} M samples", *first])

    def _save(self) -> None:
        plan = self._plan.model_dump(mode="json")
        spent = {"samples": self.samples, "seconds": round(self.seconds, 1)}
        parts = {name: dict(part.state_dict()) for name, part in self._trainer.parts.items()}
        save_checkpoint(
            self._folder / CHECKPOINT_FILE,
            {"plan": plan, **spent, "curves_bytes": self._curves_bytes, "parts": parts},
        )
        with replacing(self._folder / "run.json") as scratch:
            scratch.write_text(json.dumps({**plan, **spent}, indent=2) + "\n")
        if self.samples:
            made_by = {**plan, **spent, "poise": version("poise")}
            self._trainer.export(self._folder / POLICY_FILE, made_by)

    def _restore(self) -> None:
        if (path := self._folder / CHECKPOINT_FILE).exists():
            state = load_checkpoint(path)
            self._load(state)
            self._curves_bytes = min(
                state["curves_bytes"], (self._folder / CURVES_FILE).stat().st_size
            )

    def _load(self, state: dict[str, Any]) -> None:
        self.samples, self.seconds = state["samples"], state["seconds"]
        for name, part in self._trainer.parts.items():
            part.load_state_dict(state["parts"][name])


def _shapes(state: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(value.shape) for name, value in state.items() if hasattr(value, "shape")}


def _progress_bar() -> Progress:
    status = TextColumn("{task.fields[status]}", markup=False)
    return Progress("{task.description}", BarColumn(20), TaskProgressColumn(), status)


@contextmanager
def _signals() -> Iterator[list[int]]:
    """The first Ctrl-C or SIGTERM lets the iteration end and be saved; a second acts at once."""
    received: list[int] = []

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(number: int, _frame: Any) -> None:
        received.append(number)
        restore()

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        restore()
