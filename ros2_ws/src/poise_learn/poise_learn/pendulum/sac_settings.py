"""The settings of the pendulum's model-free recipes."""

from typing import Self

from pydantic import Field, model_validator

from poise_core.pendulum import observer
from poise_core.pendulum.rig import PERIOD_S, Rig, RigOrFile, load_rig
from poise_core.policy import Policy
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings, Span
from poise_learn.pendulum.coach import Coaching
from poise_learn.pendulum.conditions import Conditions
from poise_learn.sac.agent import AgentSettings

RICH_SIGNALS = (*observer.FINE_SIGNALS, "link_across", "link_sinking", "joint_sin", "joint_cos")
LONGEST_SWING_UP_S = 10.0


class ModelFreeSettings(Settings):
    """The defaults are the paper's, as far as it gives them."""

    rig: RigOrFile | None = Field(default_factory=load_rig, description="null: the guide's")
    conditions: Conditions = Conditions()
    coaching: Coaching = Coaching()
    sac: AgentSettings = AgentSettings()
    steps: int = Field(default=2_000_000, ge=1, le=100_000_000)
    copies: int = Field(default=1, ge=1, le=256, description="of a simulated rig, side by side")
    evaluate_every: int = Field(default=5000, ge=1000, multiple_of=1000, description="steps")
    evaluation_runs: int = Field(default=10, ge=1, le=1000, description="in simulation")
    rich_inputs: bool = Field(default=False, description="magnified, and in more coordinates")
    frames: int = Field(default=1, ge=1, le=16, description="of history, with the forces sent")
    guide: str | None = Field(default=None, description="a guided policy, to learn a correction to")
    guide_room: float = Field(default=0.1, gt=0, le=1, description="its share of the force limit")

    @model_validator(mode="after")
    def _suits_the_guide(self) -> Self:
        if self.guide and self.sac.ver:
            raise ValueError("a guide swings up to one side, so VER is wrong; set sac.ver=false")
        if self.guide and (self.frames > 1 or self.rich_inputs or self.conditions.lag_steps):
            raise ValueError("a guide has its own inputs; leave frames, rich_inputs and lag_steps")
        return self

    def chosen_rig(self) -> Rig:
        return self.rig or (observer.rig_of(Policy.load(self.guide)) if self.guide else load_rig())

    def policy_info(self, delay_s: Span) -> PolicyInfo:
        names = observer.MOTION_SIGNALS + RICH_SIGNALS * self.rich_inputs
        names += ("last_force",) * (self.frames > 1)
        info = observer.policy_info(self.chosen_rig(), delay_s, self.frames, names)
        facts = {
            "lag_s": self.conditions.lag_steps * PERIOD_S,
            "start_upright": self.conditions.start_upright,
            # After this the driver parks a pendulum that is not up, since no more was practised.
            "swing_up_s": min(self.coaching.patience_steps * PERIOD_S, LONGEST_SWING_UP_S),
        }
        return info.model_copy(update={"trained_on": info.trained_on | facts})


PAPER = ModelFreeSettings()
_SMALL = AgentSettings(
    actor=(96, 96),
    critic=(128, 128, 128),
    critics=1,
    normalised=True,
    bins=48,
    soap=True,
    batch=128,
    last_rate_share=0.3,
    actor_every=2,
    first_temperature=0.05,
    temperature_rate=3e-3,
    warm_up=2000,
    noise_memory=0.5,
)
TUNED = ModelFreeSettings(
    coaching=Coaching(
        shaped=True,
        sharp=4,
        drift=0.5,
        effort=0.02,
        whirl=0.02,
        fastest_rad_s=30,
        soft_limit=True,
        patience_steps=200,
        episode_steps=350,
    ),
    sac=_SMALL.model_copy(
        update={
            "power": 4.0,
            "rate": 1.5e-3,
            "weight_decay": 0.02,
            "discount": 0.98,
            "return_steps": 2,
            "polyak": 0.04,
            "actor_polyak": 0.005,
            "entropy": (0.15, -1.5),
            "first_spread": 0.5,
            "updates_per_step": 0.75,
            "focus": 0.5,
        }
    ),
    steps=400_000,
    copies=16,
    evaluate_every=10_000,
    rich_inputs=True,
)
FINE_TUNING = ModelFreeSettings(
    rig=None,
    conditions=Conditions(encoders=True, delay_s=(0.005, 0.005)),
    coaching=Coaching(shaped=True, patience_steps=250, episode_steps=300),
    sac=_SMALL.model_copy(
        update={
            "ver": False,
            "rate": 5e-4,
            "weight_decay": 0.04,
            "discount": 0.985,
            "return_steps": 3,
            "polyak": 0.02,
            "entropy": (0.0, -0.5),
            "first_spread": 0.3,
            "updates_per_step": 0.35,
        }
    ),
    steps=50_000,
    copies=32,
    evaluate_every=10_000,
    evaluation_runs=40,
    guide="pendulum",
)
