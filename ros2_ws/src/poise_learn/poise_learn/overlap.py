"""Learning beside a simulation. A task's Python runs on one core, which leaves the others idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache

import torch

from poise_learn import ranks

Chore = Callable[[], dict[str, float]]  # it gives figures for the curves


@contextmanager
def beside(*chores: Chore) -> Iterator[dict[str, float]]:
    """The chores and their figures are complete when the block ends.

    They must draw no random numbers and change nothing that the block reads, so that the result is
    the same where they simply come first: on one core, on a GPU, and among ranks.
    """
    figures: dict[str, float] = {}

    def work() -> None:
        for chore in chores:
            figures.update(chore())

    cores = torch.get_num_threads()
    if not chores or cores == 1 or ranks.count() > 1 or torch.get_default_device().type != "cpu":
        work()
        yield figures
        return
    done = _worker(cores // 2).submit(work)
    # torch's idle threads spin, which would take a core from the physics.
    torch.set_num_threads(cores // 2)
    try:
        yield figures
    finally:
        wait([done])
        torch.set_num_threads(cores)
    done.result()


@cache
def _worker(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(threads,))
