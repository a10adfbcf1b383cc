"""The biped as a walker of the navigation tasks, in full physics."""

import argparse
from functools import partial
from typing import Any

from pydantic import Field

from poise.navigation import evaluate as scoring
from poise.navigation import require_scenery
from poise.robots.biped.plants import make_scene
from poise_core.biped.legs import BIPED_LEGS
from poise_core.biped.observer import require_biped
from poise_core.biped.plant import Rate
from poise_core.navigation.walker import MakeWalkers
from poise_core.policy import Policy
from poise_core.settings import Settings, configured
from poise_learn.biped.walkers import BipedWalkers


class WalkerConditions(Settings):
    low_level: str = Field(default="biped", description="the policy that keeps the balance")
    rate_hz: Rate | None = Field(default=None, description="of physics; default: the simulator's")


def walkers(sim: str | None, conditions: WalkerConditions) -> MakeWalkers:
    require_scenery(sim)
    low_level = Policy.load(conditions.low_level)
    require_biped(low_level)
    return partial(BipedWalkers, low_level, partial(make_scene, conditions.rate_hz))


def shipped_walkers(sim: str | None) -> MakeWalkers:
    return walkers(sim, WalkerConditions())


def evaluate(policy: Policy, args: argparse.Namespace) -> dict[str, Any]:
    conditions = configured(WalkerConditions(), args.config, args.set)
    return scoring.evaluate(policy, args, BIPED_LEGS, walkers(args.sim, conditions), {})
