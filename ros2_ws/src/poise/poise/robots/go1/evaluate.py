"""`poise eval` for the Go1."""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from rich.table import Table

from poise.navigation.evaluate import tables as navigation_tables
from poise.robots.go1 import navigation
from poise.robots.go1.plants import make_plant
from poise.tables import table
from poise_core.go1.behavior import GAITS
from poise_core.go1.observer import require_go1
from poise_core.navigation.view import is_high_level
from poise_core.policy import Policy
from poise_core.settings import configured
from poise_learn.go1 import feats
from poise_learn.go1.tracking import track
from poise_learn.go1.trial import Bench
from poise_learn.go1.world import Conditions

EPISODES, QUICK_EPISODES = 1000, 64
_ROWS = {
    "contact_match": ("Feet on schedule", ".1%"),
    "speed_error": ("Planar speed error, m/s", ".3f"),
    "yaw_rate_error": ("Yaw rate error, rad/s", ".3f"),
    "height_error": ("Height error, m", ".3f"),
    "pitch_error": ("Pitch error, rad", ".3f"),
    "width_error": ("Stance width error, m", ".3f"),
    "swing_error": ("Swing apex error, m", ".3f"),
    "fall_rate": ("Falls in 20 s", ".1%"),
    "estimate_error": ("Estimator's speed error, m/s", ".3f"),
}


def evaluate(policy: Policy, args: argparse.Namespace) -> dict[str, Any]:
    if is_high_level(policy):
        return navigation.evaluate(policy, args)
    require_go1(policy)
    conditions = configured(Conditions(), args.config, args.set)
    bench = Bench(
        policy, partial(make_plant, args.sim), conditions, np.random.default_rng(args.seed)
    )
    if args.quick:
        return track(bench, QUICK_EPISODES)
    return track(bench, EPISODES) | feats.all_feats(bench)


def tables(scores: dict[str, Any]) -> Iterator[Table]:
    if "tasks" in scores:
        yield from navigation_tables(scores)
        return
    yield table(
        f"Tracking, {scores['episodes']} episodes",
        ["", *GAITS],
        (
            [label, *(_cell(scores["gaits"][gait][name], style) for gait in GAITS)]
            for name, (label, style) in _ROWS.items()
        ),
    )
    if "region" not in scores:
        return
    yield table("Trot", ["", ""], _trot_rows(scores))
    cells = {(c["gait"], c["vx"], c["yaw_rate"]): c for c in scores["region"]}
    speeds = [f"{vx:g} m/s" for vx in feats.SPEEDS]

    def row(gait: str, yaw_rate: float, name: str, style: str) -> list[str]:
        return [_cell(cells.get((gait, vx, yaw_rate), {}).get(name), style) for vx in feats.SPEEDS]

    turns = dict.fromkeys(sorted((list(GAITS).index(g), g, yaw) for g, _, yaw in cells))
    yield table(
        "Share that holds a speed and yaw rate",
        ["", *speeds],
        ([f"{gait}, {yaw:g} rad/s", *row(gait, yaw, "held", ".0%")] for _, gait, yaw in turns),
    )
    yield table(
        "Positive mechanical power, W",
        ["", *speeds],
        ([gait, *row(gait, 0.0, "power", ".0f")] for gait in GAITS),
    )
    yield table(
        "Robustness, mean of the gaits",
        ["", "Falls in 20 s", "Roughness, rad", "Speed error, m/s"],
        (
            [name, *map(_cell, values.values(), (".1%", ".3f", ".3f"))]
            for name, values in scores["robustness"].items()
        ),
    )


def _trot_rows(scores: dict[str, Any]) -> Iterator[list[str]]:
    for name, unit in (("vx", "m/s"), ("yaw_rate", "rad/s")):
        top = scores["top_speeds"][name]
        yield [f"3 {unit} for 10 s", f"{top['held']:.0%} within 10 %; median {top['median']:.2f}"]
    crawl, standing = scores["crawl"], scores["standing"]
    yield [
        f"Crawl under {feats.BAR_M} m",
        f"{crawl['passed']:.0%}; median top {crawl['top']:.3f} m",
    ]
    yield [f"Sideways push of {feats.PUSH_M_S:g} m/s", f"{scores['push_survival']:.1%} survive"]
    yield [
        "Standing",
        f"four feet down {standing['all_feet_down']:.1%}; drift {standing['drift']:.3f} m/s",
    ]
    for name, walk in scores["platforms"].items():
        label = f"Platforms, {name.replace('_', ' ')}"
        yield [label, f"upright {walk['survival']:.0%} of 10 s; {walk['speed']:.2f} of 0.6 m/s"]


def _cell(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
