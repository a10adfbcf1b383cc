"""The pendulum's recipes, on a simulator or on a rig."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

import torch

from poise.robots.pendulum.doctor import named_ports
from poise.robots.pendulum.plants import make_plant
from poise_core.errors import InputError
from poise_core.pendulum.episode import Apparatus
from poise_learn.pendulum.guided import Guided, GuidedSettings
from poise_learn.pendulum.model_free import InSimulation, OnRig
from poise_learn.pendulum.sac_settings import FINE_TUNING, PAPER, TUNED, ModelFreeSettings
from poise_learn.pendulum.self_tuning import SelfTuning, SelfTuningSettings
from poise_learn.pendulum.simulated_rig import SimulatedRig
from poise_learn.trainer import Recipe, Trainer


def _guided(settings: GuidedSettings, sim: str | None, seed: int) -> Guided:
    torch.set_num_threads(1)  # the network is too small to gain from more
    return Guided(settings, partial(make_plant, sim), seed)


def _identify(settings: SelfTuningSettings, sim: str | None, seed: int) -> SelfTuning:
    true_rig = settings.true_rig or settings.rig
    if len(true_rig.links) != len(settings.rig.links):
        raise InputError("true_rig and rig differ in their number of links; give both the same")
    return _self_tuning(settings, SimulatedRig(make_plant(sim, true_rig, 1), true_rig, seed), seed)


def _self_tuning(settings: SelfTuningSettings, apparatus: Apparatus, seed: int) -> SelfTuning:
    torch.set_num_threads(1)
    return SelfTuning(settings, apparatus, partial(make_plant, None), seed)


def _model_free(settings: ModelFreeSettings, sim: str | None, seed: int) -> InSimulation:
    return InSimulation(settings, partial(make_plant, sim), seed)


@contextmanager
def _on_rig(
    settings: ModelFreeSettings | SelfTuningSettings, args: argparse.Namespace, seed: int
) -> Iterator[Trainer]:
    from poise_ros.discovery import limit_discovery
    from poise_ros.pendulum.real_rig import RealRig
    from poise_ros.pendulum.stack import training_stack
    from poise_ros.process import sole_driver

    ports = named_ports(args)
    assert ports
    rig = settings.chosen_rig() if isinstance(settings, ModelFreeSettings) else settings.rig
    stack = training_stack(rig).with_namespace(args.namespace or "pendulum")
    limit_discovery()
    with sole_driver(stack), closing(RealRig(ports, stack.namespace, args.arm)) as apparatus:
        if isinstance(settings, ModelFreeSettings):
            trainer: Trainer = OnRig(settings, apparatus, seed)
        elif settings.true_rig:
            raise InputError("true_rig is for a simulator; leave it out with --port")
        else:
            trainer = _self_tuning(settings, apparatus, seed)
        apparatus.connect(rig)  # so that a wrong port is refused before anything is written
        yield trainer


_ONE_PLAN = "its network is built from one plan, which one process searches for"
_ONE_BUFFER = "each of its updates follows from the one before"
RECIPES = {
    "pendulum": {
        "guided": Recipe(GuidedSettings(), _guided, serial=_ONE_PLAN),
        "identify": Recipe(
            SelfTuningSettings(), _identify, serial=_ONE_PLAN, scheduled=False, on_hardware=_on_rig
        ),
        **{
            name: Recipe(settings, _model_free, serial=_ONE_BUFFER, on_hardware=_on_rig)
            for name, settings in (("sac", TUNED), ("paper", PAPER), ("tune", FINE_TUNING))
        },
    }
}
