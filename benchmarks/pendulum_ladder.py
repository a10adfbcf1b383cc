"""Learning curves of SAC, with and without VER, from one link up to the quadcopter.

python benchmarks/pendulum_ladder.py runs/ladder one-link two-links --seeds 0 1 2
python benchmarks/pendulum_ladder.py runs/ladder --picture docs/images/pendulum-learning.png

It trains what the folder lacks of the named rungs, then lists and draws all that it holds.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from poise.cli import main as poise
from poise_core.pendulum.rig import DEFAULT_RIG_FILE, load_rig
from poise_learn.pendulum.evaluate import GOOD_RETURN
from poise_learn.plan import CURVES_FILE

LINKS = load_rig().model_dump(mode="json")["links"]
ONE_LINK, TWO_LINKS = (f"rig.links={json.dumps(LINKS[:count])}" for count in (1, 2))
LATE = [ONE_LINK, "conditions.lag_steps=5", "steps=45000", "evaluate_every=3000"]
RUNGS = {
    "one-link": [ONE_LINK, "steps=12000", "evaluate_every=1000"],
    "two-links": [TWO_LINKS, "steps=150000", "evaluate_every=5000"],
    "balance-three": [
        "conditions.start_upright=true",
        "steps=40000",
        "evaluate_every=2000",
    ],
    "three-long-links": [f"rig={DEFAULT_RIG_FILE.with_name('long_rig.yaml')}"],
    "three-links": [],
    "quadcopter": [],
    "for-a-rig": ["conditions.delay_s=[0, 0.025]"],
    "paper-one-link": [ONE_LINK, "steps=50000"],
    "late": LATE,
    "late-with-history": [*LATE, "frames=6"],
}
COLOURS = {"ver": "tab:blue", "plain": "tab:orange"}


def train(folder: Path, rung: str, kind: str, seed: int) -> None:
    out, task = folder / f"{rung}.{kind}.{seed}", rung if rung == "quadcopter" else "pendulum"
    changes = [f"--set={change}" for change in (*RUNGS[rung], f"sac.ver={kind == 'ver'}")]
    recipe = "paper" if rung.startswith("paper") else "sac"
    words = ["--resume"] if out.exists() else [f"--recipe={recipe}", f"--seed={seed}", *changes]
    if status := poise(["train", task, f"--out={out}", *words]):
        raise SystemExit(status)


def curve(run: Path) -> np.ndarray:
    """Steps, and scores."""
    score = "reward" if run.name.startswith("quadcopter") else "return"
    rows = map(json.loads, (run / CURVES_FILE).read_text().splitlines())
    return np.array([(row["samples"], row[score]) for row in rows if score in row]).T


def draw(runs: list[Path], path: Path) -> None:
    rungs = [rung for rung in list(RUNGS)[:6] if any(r.name.startswith(f"{rung}.") for r in runs)]
    figure = Figure((11, 5.6), layout="constrained")
    for axes, rung in zip(figure.subplots(2, 3).flat, rungs, strict=False):
        lines = {}
        for run in runs:
            name, kind, _ = run.name.split(".")
            if name == rung:
                steps, scores = curve(run)
                label = "with VER" if kind == "ver" else "without"
                (lines[label],) = axes.plot(steps / 1000, scores, color=COLOURS[kind], lw=1.2)
        axes.set(title=rung, xlabel="thousands of steps", ylabel="reward of a step")
        if rung != "quadcopter":
            axes.set(ylabel="return", ylim=(0, 1010))
            axes.axhline(GOOD_RETURN, color="grey", lw=0.8, ls=":")
        axes.legend(lines.values(), lines, loc="lower right", frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rungs", nargs="*", help=", ".join(RUNGS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--kinds", nargs="+", choices=list(COLOURS), default=list(COLOURS))
    parser.add_argument("--picture", type=Path)
    args = parser.parse_args()
    if unknown := set(args.rungs) - set(RUNGS):
        parser.error(f"no such rung: {', '.join(unknown)}")
    for rung in args.rungs:
        for seed in args.seeds:
            for kind in args.kinds:
                train(args.folder, rung, kind, seed)
    runs = sorted(args.folder.glob("*.*.*"))
    for run in runs:
        steps, scores = curve(run)
        passed = steps[scores > GOOD_RETURN]
        first = f"over 800 at {passed[0]:,.0f}, " if len(passed) else ""
        print(f"{run.name}: {first}best {scores.max():.4g}, last {scores[-1]:.4g}")
    if args.picture:
        draw(runs, args.picture)


if __name__ == "__main__":
    main()
