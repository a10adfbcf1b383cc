"""From the options of `poise train`, and any earlier run, to one checked plan."""

import argparse
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from poise_core.errors import InputError, unknown
from poise_core.settings import changed, configured, validate
from poise_learn.plan import Plan
from poise_learn.ranks import count
from poise_learn.trainer import Recipe


def command_line(words: Sequence[str]) -> str:
    launcher = ["torchrun", f"--nproc-per-node={count()}", "-m", "--"] if count() > 1 else []
    return shlex.join([*launcher, "poise", *words])


def make_plan(
    args: argparse.Namespace,
    recipes: Mapping[str, Recipe],
    stored: Plan | None,
    earlier: Plan | None,
) -> Plan:
    plan: dict[str, Any] = {"command": command_line(args.words), "settings": {}}
    plan |= {"recipe": next(iter(recipes)), "sim": None, "seed": 0, "minutes": None}
    if stored:
        plan = stored.model_dump()
    if earlier:
        if (args.task, args.recipe or earlier.recipe) != (earlier.task, earlier.recipe):
            raise InputError(
                f"{args.start} trained {earlier.task} by the recipe {earlier.recipe}, and can "
                "start only the same; name that task and recipe, or leave out --start"
            )
        plan |= {"recipe": earlier.recipe, "settings": earlier.settings}
    if args.start:
        plan["start"] = str(args.start)
    for name in ("task", "recipe", "sim", "seed", "minutes"):
        if getattr(args, name) is not None:
            plan[name] = getattr(args, name)
    if plan["recipe"] not in recipes:
        raise unknown("recipe", plan["recipe"], recipes)
    if (plan["minutes"] or earlier) and not recipes[plan["recipe"]].scheduled:
        raise InputError(
            f"the recipe {plan['recipe']} has no schedule; leave out --minutes and --start"
        )
    plan["hardware"] = _on_hardware(args, plan, recipes, stored)
    if stored:
        _refuse_changes(plan, stored.model_dump(), args.out)
    settings = recipes[plan["recipe"]].settings
    if plan["settings"]:  # a setting that the run lacks takes its plain default, not the recipe's
        settings = validate(type(settings), plan["settings"], "stored settings")
    if earlier:
        settings = changed(settings, dict(recipes[earlier.recipe].fine_tuning), "fine-tuning")
    before = settings.model_dump(mode="json")
    plan["settings"] = configured(settings, args.config, args.set).model_dump(mode="json")
    if stored:
        _refuse_changes(plan["settings"], before, args.out)
    return validate(Plan, plan, "options")


def _on_hardware(
    args: argparse.Namespace,
    plan: Mapping[str, Any],
    recipes: Mapping[str, Recipe],
    stored: Plan | None,
) -> bool:
    named = bool(args.port or args.encoder_port)
    if stored and stored.hardware != named and not args.show_settings:
        place, remedy = ("a simulator", "leave out") if named else ("a rig", "give")
        raise InputError(f"{args.out} learned on {place}; {remedy} --port and --encoder-port")
    if not named and (args.arm or args.namespace):
        raise InputError("--arm and --namespace are for a rig; give --port and --encoder-port")
    if named and plan["sim"]:
        raise InputError("give --sim or the ports, not both")
    if named and not recipes[plan["recipe"]].on_hardware:
        able = [name for name, recipe in recipes.items() if recipe.on_hardware]
        remedy = f"give --recipe, one of: {', '.join(able)}" if able else "leave out --port"
        raise InputError(f"the recipe {plan['recipe']} does not learn on hardware; {remedy}")
    return stored.hardware if stored else named


def _refuse_changes(asked: Mapping[str, Any], stored: Mapping[str, Any], folder: Path) -> None:
    for name, value in stored.items():
        if asked[name] != value:
            raise InputError(
                f"{folder} was started with {name} {value}, not {asked[name]}; "
                "resume without that option, or train into a new folder"
            )
