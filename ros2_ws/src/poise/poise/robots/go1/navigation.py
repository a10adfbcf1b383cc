"""The Go1 as a walker of the navigation tasks, in full physics."""

import argparse
from functools import partial
from typing import Any

from pydantic import Field

from poise.navigation import evaluate as scoring
from poise.navigation import require_scenery
from poise.robots.go1.plants import make_scene
from poise_core.go1.legs import GO1_LEGS
from poise_core.go1.observer import require_go1
from poise_core.navigation.walker import MakeWalkers
from poise_core.policy import Policy
from poise_core.settings import configured
from poise_learn.go1.walkers import Go1Walkers
from poise_learn.go1.world import Conditions

# From upright to flat, each with the highest swing that its legs have room for.
FIXED_BEHAVIORS = {
    f"height {height_m:+.2f}": {
        "body_height": height_m,
        "swing_height": 0.18,
        "frequency": 2.8,
        "stance_width": 0.32,
    }
    for height_m in (0.04, -0.07, -0.09, -0.11, -0.13)
}


class WalkerConditions(Conditions):
    low_level: str = Field(default="go1", description="the policy that keeps the balance")


def walkers(sim: str | None, conditions: WalkerConditions) -> MakeWalkers:
    require_scenery(sim)
    low_level = Policy.load(conditions.low_level)
    require_go1(low_level)
    return partial(Go1Walkers, low_level, partial(make_scene, sim), conditions)


def shipped_walkers(sim: str | None) -> MakeWalkers:
    return walkers(sim, WalkerConditions())


def evaluate(policy: Policy, args: argparse.Namespace) -> dict[str, Any]:
    conditions = configured(WalkerConditions(), args.config, args.set)
    return scoring.evaluate(policy, args, GO1_LEGS, walkers(args.sim, conditions), FIXED_BEHAVIORS)
