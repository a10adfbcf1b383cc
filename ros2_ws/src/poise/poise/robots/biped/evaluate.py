"""`poise eval` for the biped."""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

from rich.table import Table

from poise.navigation.evaluate import tables as navigation_tables
from poise.robots.biped import navigation
from poise.robots.biped.plants import make_plant
from poise.tables import table
from poise_core.biped.observer import require_biped
from poise_core.navigation.view import is_high_level
from poise_core.policy import Policy
from poise_core.settings import configured
from poise_learn.biped.scores import PUSH_S, Conditions, Trials

_QUICK = Conditions(episodes=20, episode_s=20)
_MEASURES = {
    "fall_rate": ("Falls", ".0%"),
    "footstep_error": ("Footstep error, m", ".3f"),
    "heading_error": ("Heading error, rad", ".3f"),
    "speed": ("Speed, m/s", ".2f"),
    "lean": ("Lean, rad", ".2f"),
    "knee_bend": ("Knee bend, rad", ".2f"),
    "knee_height": ("Knee height, m", ".2f"),
}


def evaluate(policy: Policy, args: argparse.Namespace) -> dict[str, Any]:
    if is_high_level(policy):
        return navigation.evaluate(policy, args)
    require_biped(policy)
    conditions = configured(_QUICK if args.quick else Conditions(), args.config, args.set)
    trials = Trials(policy, partial(make_plant, args.sim), conditions, args.seed)
    scores = trials.walking()
    return scores if args.quick else scores | trials.pushes() | trials.styles()


def tables(scores: dict[str, Any]) -> Iterator[Table]:
    if "tasks" in scores:
        yield from navigation_tables(scores)
        return
    title = f"{scores['episodes']} walks of {scores['episode_s']:g} s with random turns"
    yield _walks(title, {"plain": scores})
    if shares := scores.get("push_survival"):
        row = (f"{share:.0%}" for share in shares.values())
        yield table(f"Survives {scores['push_n']:g} N for {PUSH_S:g} s", shares, [row])
    if "styles" in scores:
        yield _walks("Styles", scores["styles"])


def _walks(title: str, walks: dict[str, dict[str, float]]) -> Table:
    rows = (
        [
            name.replace("_", " "),
            *(format(walk[key], style) for key, (_, style) in _MEASURES.items()),
        ]
        for name, walk in walks.items()
    )
    return table(title, ["", *(label for label, _ in _MEASURES.values())], rows)
