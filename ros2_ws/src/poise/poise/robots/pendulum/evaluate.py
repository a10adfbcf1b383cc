"""Scores a pendulum policy: on the task as published, and up to its limits."""

import argparse
from typing import Any

import numpy as np
from pydantic import Field
from rich.table import Table

from poise.robots.pendulum.plants import make_plant
from poise_core.arrays import Array
from poise_core.pendulum import observer
from poise_core.pendulum.plant import VariablePlant
from poise_core.pendulum.rig import PERIOD_S, RigOrFile
from poise_core.policy import Policy
from poise_core.settings import changed, configured
from poise_learn.pendulum.conditions import Conditions
from poise_learn.pendulum.evaluate import run_episodes, summary
from poise_learn.pendulum.task import EPISODE_STEPS, SwingUp

SETTLING_S = 1.0
AFTER_STEPS = 130  # a balance that has settled lasts, so the limits' episodes end early
USUAL_DELAY_S = 0.005
DELAYS = {"delay_s": (USUAL_DELAY_S, 0.02)}
LIMITS: dict[str, tuple[float, ...]] = {
    "delay_s": (USUAL_DELAY_S, 0.02, 0.03, 0.04),
    "delay_error_s": (0.002, 0.005),
    "parameter_error": (0.04, 0.06, 0.1),
    "gain_error": (0.1, 0.2),
    "friction": (0.03, 0.1),
    "push_n_s": (0.002, 0.004, 0.006),
}


class Trial(Conditions):
    rig: RigOrFile
    episodes: int = Field(default=100, ge=1, le=10_000)
    push_n_s: float = Field(default=0.0, ge=0, le=10, description="on the last link, once upright")
    limits: bool = Field(default=False, description="also raise each error until it fails")


def evaluate(policy: Policy, args: argparse.Namespace) -> dict[str, Any]:
    trial = Trial(rig=observer.rig_of(policy), episodes=20 if args.quick else 100)
    trained_on = policy.info.trained_on
    learned = {
        "lag_steps": round(trained_on.get("lag_s", 0.0) / PERIOD_S),
        "start_upright": trained_on.get("start_upright", False),
    }
    trial = changed(trial, learned, policy.source)
    trial = configured(trial, args.config, args.set)
    observer.require_fit(policy, trial.rig)
    scores = {"episodes": trial.episodes, "start_upright": trial.start_upright}
    scores |= _score(policy, trial, args)
    if not trial.limits and (args.quick or args.set or args.config):
        return scores
    varies = isinstance(make_plant(args.sim, trial.rig, 1), VariablePlant)
    rows = []
    for name, values in (LIMITS if trial.limits else DELAYS).items():
        for value in values if varies or name not in ("parameter_error", "friction") else ():
            span = isinstance(getattr(trial, name), tuple)
            changes = {"delay_s": (USUAL_DELAY_S,) * 2, name: (value, value) if span else value}
            found = _score(policy, changed(trial, changes, name), args, short=True)
            rows.append({"name": name, "value": value, **found})
    return scores | {"limits": rows}


def tables(scores: dict[str, Any]) -> list[Table]:
    columns = ("mean return", "lowest", "over 800", "upright by", "soft limit")
    start = "upright" if scores["start_upright"] else "hanging"
    main = Table(*columns, title=f"{scores['episodes']} episodes from {start}")
    main.add_row(*_cells(scores))
    limits = Table(
        "condition", *columns, title="With encoder counts, and 5 ms of delay unless given"
    )
    for row in scores.get("limits", ()):
        limits.add_row(f"{row['name']} {row['value']:g}", *_cells(row))
    return [main, limits] if limits.rows else [main]


def _cells(scores: dict[str, Any]) -> list[str]:
    upright_s = scores["slowest_upright_s"]
    return [
        f"{scores['mean_return']:.1f}",
        f"{scores['lowest_return']:.0f}",
        f"{scores['success_rate']:.0%}",
        "never" if upright_s is None else f"{upright_s:.2f} s",
        f"{scores['soft_limit_rate']:.0%}",
    ]


def _score(
    policy: Policy, trial: Trial, args: argparse.Namespace, short: bool = False
) -> dict[str, Any]:
    plant = make_plant(args.sim, trial.rig, trial.episodes)
    task = SwingUp(plant, trial.rig, policy.info, trial, np.random.default_rng(args.seed))
    settled = round((policy.info.trained_on.get("swing_up_s", 5.0) + SETTLING_S) / PERIOD_S)

    def act(observation: Array) -> Array:
        if trial.push_n_s and len(ids := np.flatnonzero(task.steps == settled)):
            task.push(ids, trial.push_n_s * (1 - 2 * (ids % 2)))
        return policy.act(observation)

    return summary(run_episodes(task, act, settled + AFTER_STEPS if short else EPISODE_STEPS))
