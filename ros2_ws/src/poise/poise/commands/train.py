"""`poise train`. A robot's `train` module has `RECIPES`, by task and name; the first is default."""

import argparse
import gc
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from poise.robots import task_module
from poise_core.errors import InputError, unknown

if TYPE_CHECKING:
    from poise_learn.trainer import Recipe


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", help="a robot's name, or another of its tasks, such as quadcopter-linear")
    add("--out", type=Path, metavar="DIR", help="the run's folder; the policy is DIR/policy.onnx")
    add("--recipe", metavar="NAME", help="how to train (default: the task's fastest way)")
    add("--sim", choices=("mujoco", "gazebo"), help="default: the robot's fastest plant")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--minutes", type=float, metavar="N", help="fit the whole schedule into this time")
    add("--config", type=Path, metavar="FILE", help="YAML that changes the recipe's settings")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="change one setting")
    add("--show-settings", action="store_true", help="print the settings as YAML, and stop")
    add("--resume", action="store_true", help="go on from the checkpoint in DIR")
    add("--start", type=Path, metavar="RUN_DIR", help="fine-tune what an earlier run has learned")
    add("--device", default="cpu", metavar="D", help="the learner's: cpu (default), cuda or cuda:N")
    add = parser.add_argument_group("learning on a pendulum rig").add_argument
    add("--port", metavar="DEV", help="the serial port of its drive")
    add("--encoder-port", metavar="DEV", help="the serial port of its encoder board")
    add("--arm", action="store_true", help="start without waiting for the arm service")
    add("--namespace", help="of its nodes; default: /pendulum")


def main(args: argparse.Namespace) -> int:
    recipes = _recipes(args.task)
    if args.out is None and (args.resume or not args.show_settings):
        raise InputError("name a folder for the run with --out DIR")

    from poise_learn import ranks

    with ranks.joined():
        return _train(args, recipes)


def _train(args: argparse.Namespace, recipes: Mapping[str, "Recipe"]) -> int:
    import torch
    from ruamel.yaml import YAML

    from poise.planning import command_line, make_plan
    from poise_core.settings import validate
    from poise_learn import ranks
    from poise_learn.devices import learning_on
    from poise_learn.plan import POLICY_FILE, Plan, refuse_used, starting_point, stored_plan
    from poise_learn.run import Run

    learned = None

    def decide() -> bytes:
        """Rank 0 alone reads the run's files."""
        nonlocal learned
        stored = stored_plan(args.out) if args.resume else None
        earlier, learned = starting_point(args.start) if args.start and not stored else (None, None)
        plan = make_plan(args, recipes, stored, earlier)
        if args.show_settings:
            YAML().dump(plan.settings, sys.stdout)
        elif not args.resume:
            refuse_used(args.out)
        return plan.model_dump_json().encode()

    plan = Plan.model_validate_json(ranks.from_first(decide))
    if args.show_settings:
        return 0
    recipe, seed = recipes[plan.recipe], ranks.own_seed(plan.seed)
    _refuse_means(plan.recipe, recipe, ranks.count(), args.device)
    settings = validate(type(recipe.settings), plan.settings, "settings")
    with learning_on(args.device), ExitStack() as held:
        torch.manual_seed(seed)
        if plan.hardware and recipe.on_hardware:
            trainer = held.enter_context(recipe.on_hardware(settings, args, seed))
        else:
            trainer = recipe.build(ranks.own_share(settings, recipe.divided), plan.sim, seed)
        run = Run(args.out, plan, trainer)
        if learned:
            run.start_from(learned)
        gc.freeze()  # or collections, and the exit, walk all of torch's objects
        finished = run.train()
    if ranks.rank() == 0:
        print(f"{args.out / POLICY_FILE}: {run.samples:,} samples in {run.seconds:.0f} s")
        if not finished:
            words = ["train", args.task, "--out", str(args.out), "--resume"]
            words += ["--port", args.port, "--encoder-port", args.encoder_port] * plan.hardware
            print("Go on with:", command_line(words))
    return 0 if finished else 130


def _recipes(task: str) -> Mapping[str, "Recipe"]:
    tasks = task_module(task, "train").RECIPES
    if task not in tasks:
        raise unknown("task", task, tasks)
    return tasks[task]


def _refuse_means(name: str, recipe: "Recipe", rank_count: int, device: str) -> None:
    if rank_count > 1 and not recipe.divided:
        raise InputError(
            f"the recipe {name} cannot be shared among ranks, since {recipe.serial}; "
            "start it without torchrun"
        )
    if device != "cpu" and not recipe.gpu:
        raise InputError(f"the recipe {name} runs only on the CPU; leave out --device")
