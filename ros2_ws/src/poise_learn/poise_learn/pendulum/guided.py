"""The guided recipe: plan a swing-up on the model, then distil its tracker into a network.

Every episode runs through encoder counts, delay and the estimator, on a rig that differs from its
file. That picks the most robust of the plans, and shows the network where a real rig will take it.
"""

from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from poise_core.arrays import Array
from poise_core.errors import PoiseError
from poise_core.pendulum import dynamics, observer
from poise_core.pendulum.rig import PERIOD_S, Rig, RigOrFile, load_rig
from poise_core.plant import Plant
from poise_core.policy_info import PolicyInfo
from poise_core.settings import Settings
from poise_learn.export import export_policy
from poise_learn.networks import descend
from poise_learn.pendulum.conditions import Conditions
from poise_learn.pendulum.evaluate import Episodes, run_episodes
from poise_learn.pendulum.network import Mixture
from poise_learn.pendulum.planner import Planner
from poise_learn.pendulum.task import PUBLISHED, RewardShape, SwingUp
from poise_learn.pendulum.tracker import Tracker
from poise_learn.trainer import Stateful

# Tried in turn: a swing-up's length in swings of the hanging rig, and its share of the rail.
ATTEMPTS = ((1.75, 0.6), (2.3, 0.4), (3.0, 0.35), (4.0, 0.35), (5.5, 0.35))
LONGEST_PLAN_STEPS = 400
HOLD_STEPS, PUSH_STEP = 70, 15  # after the plan's end
ROBUST_ENOUGH, WORTH_LEARNING = 0.7, 0.3  # shares of the episodes that a tracker must win
EARLY_SHARE, CONVINCED = 0.25, 3.0  # of the plan; a difference of logits
ROUNDS_KEPT = 6
BATCH = 256


class GuidedSettings(Settings):
    rig: RigOrFile = Field(default_factory=load_rig, description="a rig file's path or content")
    conditions: Conditions = Conditions(
        encoders=True,
        delay_s=(0.0, 0.025),
        delay_error_s=0.0015,
        zero_error_counts=2.0,
        parameter_error=0.04,
        damping_error=0.3,
        gain_error=0.08,
        friction=(0.0, 0.04),
        start_noise=0.02,
        off_centre=0.15,
    )
    reward: RewardShape = Field(default=PUBLISHED, description="by which a plan is chosen")
    guesses: int = Field(default=48, ge=1, le=500, description="for each length of swing-up")
    episodes: int = Field(default=256, ge=16, le=4096, description="in each round")
    rounds: int = Field(default=4, ge=1, le=100)
    updates: int = Field(default=2500, ge=1, le=100_000, description="in each round")
    push_m_s: float = Field(default=0.03, ge=0, le=1, description="impulse per kg of the last link")
    force_noise: float = Field(default=0.03, ge=0, le=0.5, description="of the force limit")


class Guided:
    """Each iteration is a round of DAgger. The first also plans."""

    def __init__(
        self, settings: GuidedSettings, make_plant: Callable[[Rig, int], Plant], seed: int
    ) -> None:
        self._settings, self._rig = settings, settings.rig
        self._rng = np.random.default_rng(seed)
        self._info = observer.policy_info(self._rig, settings.conditions.delay_s)
        plant = make_plant(self._rig, settings.episodes)
        self._task = SwingUp(plant, self._rig, self._info, settings.conditions, self._rng)
        self._task.reward_shape = settings.reward
        self._lessons: deque[list[Tensor]] = deque(maxlen=ROUNDS_KEPT)
        self._rounds = 0
        self._samples = 0  # that choosing the plan took

    @property
    def budget(self) -> int:
        if not self._rounds:
            return 1
        episode_steps = self._tracker.steps + HOLD_STEPS
        return self._samples + self._settings.rounds * self._task.count * episode_steps

    @property
    def parts(self) -> Mapping[str, Stateful]:
        return {"guided": self}

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        first = not self._rounds
        if first:
            self._adopt(self._plan())
        episodes = self._gather(teacher_drives=first)
        # The gate first learns the step of the plan; later only the force matters.
        loss = self._fit(1e-2, 0.3) if first else self._fit(4e-3 * (1 - progress), 0.03)
        self._rounds += 1
        samples = first * self._samples + self._task.count * (self._tracker.steps + HOLD_STEPS)
        return samples, {
            "return": float(episodes.returns.mean()),
            "success_rate": float(episodes.succeeded.mean()),
            "force_loss": loss,
        }

    @property
    def info(self) -> PolicyInfo:
        trained_on = self._info.trained_on | {"swing_up_s": self._tracker.steps * PERIOD_S}
        return self._info.model_copy(update={"trained_on": trained_on})

    @torch.no_grad()
    def act(self, observation: Array) -> Array:
        return self._network(torch.tensor(observation)).numpy()

    def export(self, path: Path, made_by: dict[str, Any]) -> None:
        export_policy(self._network, self.info.model_copy(update={"made_by": made_by}), path)

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"rounds": self._rounds, "samples": self._samples}
        if self._rounds:
            state["plan"] = self._tracker.plans
            state["network"] = dict(self._network.state_dict())
            state["optimiser"] = self._optimiser.state_dict()
        return state | {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rounds, self._samples = state["rounds"], state["samples"]
        self._rng.bit_generator.state = state["rng"]
        if self._rounds:
            self._adopt(state["plan"])
            self._network.load_state_dict(state["network"])
            self._optimiser.load_state_dict(state["optimiser"])

    def _plan(self) -> Array:
        """The quickest swing-up that is robust enough, or else the most robust."""
        best, best_share = np.zeros(0), 0.0
        period_steps = dynamics.swing_period_s(self._rig) / PERIOD_S
        for periods, rail_share in ATTEMPTS:
            steps = min(round(periods * period_steps), LONGEST_PLAN_STEPS)
            planner = Planner(self._rig, steps, rail_share)
            plans = planner.search(self._rng, self._settings.guesses)[:16]
            if not len(plans):
                continue
            if len(plans) > 4:
                plans = self._ranked(plans)[0][:4]
            plans, share = self._ranked(plans)
            if share > best_share:
                best, best_share = plans[:1], share
            if best_share >= ROBUST_ENOUGH or steps == LONGEST_PLAN_STEPS:
                break
        if best_share < WORTH_LEARNING:
            raise PoiseError(
                f"no swing-up of up to {steps * PERIOD_S:.1f} s holds on this rig (the best "
                f"won {best_share:.0%} of its trials); check the rig file's units, give it more "
                "force_limit_n or rail_m, or ease `conditions` with --set"
            )
        return best

    def _ranked(self, plans: Array) -> tuple[Array, float]:
        """The plans by their trackers' mean return, and the best one's share of successes."""
        task, tracker = self._task, Tracker(self._rig, plans)
        flown = np.arange(task.count) % len(plans)
        steps = tracker.steps + HOLD_STEPS
        episodes = run_episodes(task, lambda _: self._advice(tracker, task.steps, flown), steps)
        self._samples += task.count * steps
        trials = np.bincount(flown)
        order = np.argsort(-np.bincount(flown, episodes.returns * episodes.succeeded) / trials)
        return plans[order], float((np.bincount(flown, episodes.succeeded) / trials)[order[0]])

    def _advice(self, tracker: Tracker, steps: Array, plan: Array | int = 0) -> Array:
        with np.errstate(all="ignore"):
            force_n = tracker.force_n(self._task.estimate, steps, plan)
        return np.nan_to_num(force_n / self._rig.force_limit_n, nan=np.inf)[:, None]

    def _adopt(self, plan: Array) -> None:
        self._tracker = Tracker(self._rig, plan)
        self._network = Mixture.following(self._info, self._tracker)
        groups = [{"params": part.parameters()} for part in self._network.children()]
        self._optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)

    def _gather(self, teacher_drives: bool) -> Episodes:
        task, last = self._task, self._tracker.steps
        rows: list[tuple[Array, Array, Array]] = []
        lost, step = np.zeros(task.count, bool), np.zeros(task.count, int)

        def act(observation: Array) -> Array:
            if len(ids := np.flatnonzero(task.steps == last + PUSH_STEP)):
                size_n_s = self._settings.push_m_s * self._rig.links[-1].mass_kg
                task.push(ids, size_n_s * self._rng.uniform(-1, 1, len(ids)))
            with torch.no_grad():
                action, logits = (x.numpy() for x in self._network.mix(torch.tensor(observation)))
            going = task.steps > 0
            step[:] = going * np.minimum(step + 1, last)
            if not teacher_drives:
                step[:] = _rephased(step, logits)
            advice = self._advice(self._tracker, step)
            # Once the tracker asks for several times the limit, it has nothing left to teach.
            lost[:] = (lost & going) | (np.abs(advice[:, 0]) > 4)
            label = advice.clip(-1, 1).astype(np.float32)
            rows.append((observation[~lost], label[~lost], step[~lost]))
            return self._rng.normal(label if teacher_drives else action, self._settings.force_noise)

        episodes = run_episodes(self._task, act, self._tracker.steps + HOLD_STEPS)
        self._lessons.append([torch.from_numpy(np.concatenate(r)) for r in zip(*rows, strict=True)])
        return episodes

    def _fit(self, rate: float, step_weight: float) -> float:
        observations, labels, steps = (torch.cat(c) for c in zip(*self._lessons, strict=True))
        updates, total = self._settings.updates, 0.0
        gate, laws = self._optimiser.param_groups
        for update in range(updates):
            gate["lr"] = rate * min(1, (update + 1) / 50) * (1 - update / updates)
            laws["lr"] = 0.03 * gate["lr"]  # they are nearly right from the start
            rows = torch.from_numpy(self._rng.integers(len(labels), size=BATCH))
            action, logits = self._network.mix(observations[rows])
            label = labels[rows]
            # Beyond the limit, any force is as good as the limit.
            action = torch.where((label.abs() >= 1) & (action * label > 1), label, action)
            loss = nn.functional.smooth_l1_loss(action, label, beta=0.05)
            step_loss = nn.functional.cross_entropy(logits, steps[rows])
            descend(self._optimiser, loss + step_weight * step_loss)
            total += loss.item()
        return total / updates


def _rephased(step: Array, logits: Array) -> Array:
    """Near rest, several steps of a plan look alike, and the network may set off from another one.
    That does no harm, as long as the teacher then follows it there."""
    early = logits[:, : round(EARLY_SHARE * logits.shape[1])]
    convinced = early.max(axis=1) > logits[np.arange(len(step)), step] + CONVINCED
    return np.where(convinced & (step < early.shape[1]), early.argmax(axis=1), step)
