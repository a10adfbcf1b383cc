"""`poise eval` for a high-level policy."""

import argparse
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from rich.table import Table

from poise.tables import table
from poise_core.navigation import view as v
from poise_core.navigation import worlds as w
from poise_core.navigation.walker import Legs, MakeWalkers
from poise_core.policy import Policy
from poise_learn.navigation.scores import Controller, Learned, run, straight

WORLDS, QUICK_WORLDS = 100, 10
COURSE = w.course.__name__


def layouts_of(kind: str, seed: int, count: int) -> list[w.Layout]:
    return [w.WORLDS[kind](np.random.default_rng([seed, index])) for index in range(count)]


def evaluate(
    policy: Policy,
    args: argparse.Namespace,
    legs: Legs,
    make_walkers: MakeWalkers,
    fixed: Mapping[str, Mapping[str, float]],
) -> dict[str, Any]:
    """Scores the task that `args.policy` names, or else all that the policy was trained on.

    `fixed` are the behaviors that the course is also walked with, by name.
    """
    v.require_high_level(policy, legs)
    kinds = [w.DRIBBLE] if v.is_dribbler(policy) else list(w.MAPPED)
    named = [kind for kind in kinds if args.policy == f"{legs.robot}-{kind}"]
    trained = [kind for kind in kinds if kind in policy.info.trained_on.get("worlds", ())]
    count, tasks = QUICK_WORLDS if args.quick else WORLDS, {}
    for kind in named or trained or kinds:
        layouts = layouts_of(kind, args.seed, count)
        controllers: dict[str, Controller] = {
            "policy": Learned(policy, legs, layouts),
            "straight": straight(legs, layouts),
        }
        tasks[kind] = {
            name: run(controller, layouts, make_walkers, args.seed).summary()
            for name, controller in controllers.items()
        }
        for name, values in fixed.items() if kind == COURSE and not args.quick else ():
            outcomes = run(Learned(policy, legs, layouts, values), layouts, make_walkers, args.seed)
            tasks[kind][f"fixed {name}"] = outcomes.summary()
    return {"worlds": count, "tasks": tasks}


def tables(scores: dict[str, Any]) -> Iterator[Table]:
    columns = "Task", "Controller", "Reached", "Untouched", "Fell", "Median, s"
    title = f"{scores['worlds']} worlds each, in full physics"
    shown = table(title, columns)
    for kind, controllers in scores["tasks"].items():
        fixed = [name for name in controllers if name.startswith("fixed")]
        best = max(fixed, key=lambda name: controllers[name]["reached"], default=None)
        for name, score in controllers.items():
            shares = (f"{score[share]:.0%}" for share in ("reached", "untouched", "fell"))
            time = "-" if score["time"] is None else f"{score['time']:.1f}"
            shown.add_row(
                kind * (name == "policy"), name + " (best)" * (name == best), *shares, time
            )
    yield shown
