"""The navigator's part of `poise replay`."""

from poise.recording import Recording
from poise_core.errors import InputError
from poise_core.navigation import view as v
from poise_core.navigation.pilot import decide
from poise_core.navigation.walker import Legs
from poise_core.policy import Policy
from poise_ros.bags.origin import kept_policy
from poise_ros.bags.replay import Vector
from poise_ros.bags.steps import Step
from poise_ros.navigation.stack import POLICY

TOPICS = ("view", "situation", "plan")


class Plans:
    """Gives the high-level policy that ran what it saw. Only one step in many has a plan."""

    def __init__(self, recording: Recording, legs: Legs) -> None:
        self._kept, self._legs = kept_policy(recording.bag.folder, POLICY), legs
        self._policy: Policy | None = None

    def step(self, step: Step) -> dict[str, Vector]:
        if not step.has("situation", "plan"):
            return {}
        legs, dribbles = self._legs, "ball_ahead" in step["situation"].name
        if not (dribbles or step.has("view")):
            return {}
        if self._policy is None:
            shipped = legs.shipped_policy(dribbles)
            self._policy = Policy.load(self._kept if self._kept.is_file() else shipped)
            v.require_high_level(self._policy, legs)
        view = None if dribbles else v.from_picture(step["view"].data)
        situation = step.vector("situation", v.situation_names(legs, dribbles))
        if dribbles != v.is_dribbler(self._policy):
            raise InputError(f"{self._policy.source} is not the policy that ran; restore the bag")
        return {"plan": (legs.names, decide(self._policy, view, situation))}
