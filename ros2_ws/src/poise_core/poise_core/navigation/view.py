"""What a high-level policy sees. Training, scoring, the node and replay all call this."""

from typing import NamedTuple

import numpy as np

from poise_core.arrays import Array, Mask
from poise_core.errors import InputError
from poise_core.navigation.terrain import FLOOR, HEADROOM, LEVEL, ROOM, Terrain
from poise_core.navigation.walker import PERIOD_S, Legs
from poise_core.policy import Policy
from poise_core.rotation import wrapped

GOAL_RADIUS_M = 0.5
BALL_WITHIN_M = 2.0  # of the walker, when the ball is at its goal
FAR_CELLS, NEAR_CELLS = 32, 16


def _grid(cells: int, side_m: float, behind_m: float) -> Array:
    """Points as in a picture from above, with the walker facing up."""
    falling_m = (cells - 0.5 - np.arange(cells)) * side_m / cells
    ahead, left = np.meshgrid(falling_m - behind_m, falling_m - side_m / 2, indexing="ij")
    return np.column_stack([ahead.ravel(), left.ravel()])


FAR, NEAR = FAR_CELLS**2, NEAR_CELLS**2
POINTS_B = np.vstack([_grid(FAR_CELLS, 11.0, 1.0), _grid(NEAR_CELLS, 2.4, 0.6)])
# A view is these planes in a row: nearness to an obstacle, its change, the floor, and overhang.
PLANES = {"far_map": (2, FAR_CELLS), "near_map": (4, NEAR_CELLS)}
VIEW_SIZE = 2 * FAR + 4 * NEAR


def tiled(view: Array) -> Array:
    """Bytes in the order in which convolutions of 4 x 4, and then of 2 x 2, take them."""
    words, parts = np.ascontiguousarray(view).view(np.uint32), []
    for part, (planes, cells) in zip(np.split(words, [FAR // 2], 1), PLANES.values(), strict=True):
        blocks = part.reshape(len(view), planes, cells // 8, 2, 4, cells // 8, 2)
        parts.append(blocks.transpose(0, 2, 5, 3, 6, 1, 4).reshape(len(view), -1))
    return np.hstack(parts).view(np.uint8)


def _by_plane(*values: int) -> Array:
    row = np.repeat(np.array(values, np.uint8), [FAR] * 2 + [NEAR] * 4)
    return tiled(row[None])[0].astype(np.float32)


_ZERO, _GAIN = _by_plane(0, LEVEL, 0, LEVEL, LEVEL, 0), 1 / _by_plane(255, 64, 255, 64, 50, 128)
_FAR_PLANES = np.arange(2 * FAR).reshape(2, FAR_CELLS, -1)
_NEAR_PLANES = np.arange(2 * FAR, VIEW_SIZE).reshape(2, 2, NEAR_CELLS, -1)
_PIXELS = np.hstack([*_FAR_PLANES, np.vstack([np.hstack([*pair]) for pair in _NEAR_PLANES])])
UNDERFOOT = np.argsort(np.linalg.norm(POINTS_B[FAR:], axis=1))[:4]
# Each signal's values, with their signs in a mirror.
_PLACE = {"ahead": 1, "left": -1, "near": 1, "far": 1}
_MOTION = {"vx": 1, "vy": -1}
_SIGNALS = {"goal": _PLACE, "speed": _MOTION | {"yaw_rate": -1}}
_BALL_SIGNALS = {"ball": _PLACE, "shot": _PLACE, "ball_speed": _MOTION}


class Moment(NamedTuple):
    """One row for each walker, in one fixed frame."""

    pose: Array
    ball_xy: Array


def look(terrain: Terrain, before: Terrain, worlds: Array, pose: Array) -> Array:
    """The maps, as bytes. `before` is the terrain of one period ago, which shows what moves."""
    cells = terrain.cells(worlds, pose, POINTS_B)
    earlier = before.at(before.cells(worlds, pose, POINTS_B), ROOM)
    return maps(terrain, cells[:, FAR:], terrain.at(cells, ROOM), earlier)


def maps(terrain: Terrain, near_cells: Array, room: Array, room_before: Array) -> Array:
    nearness, change = 255 - room, LEVEL + (room_before >> 1) - (room >> 1)
    floor = terrain.at(near_cells, FLOOR).astype(np.int16)
    floor += LEVEL - floor[:, UNDERFOOT].max(axis=1, keepdims=True)
    overhang = 255 - terrain.at(near_cells, HEADROOM)
    far, near = (nearness[:, :FAR], change[:, :FAR]), (nearness[:, FAR:], change[:, FAR:])
    return np.hstack([*far, *near, floor.clip(0, 255).astype(np.uint8), overhang])


def picture(view: Array) -> Array:
    """One walker's view as an image: the two far planes, then the near ones two by two."""
    return view[0, _PIXELS]


def from_picture(pixels: Array) -> Array:
    if pixels.size != VIEW_SIZE:
        raise InputError(f"a view has {pixels.size} bytes, but {VIEW_SIZE} are needed")
    return pixels.reshape(1, -1)[:, np.argsort(_PIXELS.ravel())]


def signals(legs: Legs, dribbles: bool) -> dict[str, dict[str, int]]:
    """The parts of a situation in order, each with its values' names and mirror signs."""
    last = {name: -1 if name in legs.mirrored else 1 for name in legs.names}
    return _SIGNALS | (_BALL_SIGNALS if dribbles else {}) | {"last": last}


def situation_names(legs: Legs, dribbles: bool) -> list[str]:
    return [f"{part}_{name}" for part, names in signals(legs, dribbles).items() for name in names]


def term_sizes(legs: Legs, dribbles: bool) -> dict[str, int]:
    seen = {} if dribbles else {name: n * cells**2 for name, (n, cells) in PLANES.items()}
    return seen | {part: len(names) for part, names in signals(legs, dribbles).items()}


def situation(
    now: Moment, before: Moment, goal_xy: Array, last_action: Array, dribbles: bool
) -> Array:
    """Goal and body state in the heading frame. Speeds are means over the last period."""
    xy, heading = now.pose[:, :2], now.pose[:, 2]
    parts = [
        _place(turned(goal_xy - xy, -heading)),
        turned(xy - before.pose[:, :2], -heading) / PERIOD_S,
        wrapped(heading - before.pose[:, 2])[:, None] / PERIOD_S,
    ]
    if dribbles:
        parts += [
            _place(turned(now.ball_xy - xy, -heading)),
            _place(turned(goal_xy - now.ball_xy, -heading)),
            turned(now.ball_xy - before.ball_xy, -heading) / PERIOD_S,
        ]
    return np.hstack([*parts, last_action]).clip(-3, 3).astype(np.float32)


def observation(view: Array | None, state: Array) -> Array:
    """The network's input, from the maps (None when dribbling) and the situation."""
    if view is None:
        return state.astype(np.float32)
    seen = np.empty((len(state), VIEW_SIZE + state.shape[1]), np.float32)
    np.subtract(tiled(view), _ZERO, out=seen[:, :VIEW_SIZE])
    seen[:, :VIEW_SIZE] *= _GAIN
    seen[:, VIEW_SIZE:] = state
    return seen


def arrived(now: Moment, goal_xy: Array, dribbles: bool) -> Mask:
    xy = now.pose[:, :2]
    if not dribbles:
        return np.linalg.norm(goal_xy - xy, axis=1) < GOAL_RADIUS_M
    in_goal = np.linalg.norm(goal_xy - now.ball_xy, axis=1) < GOAL_RADIUS_M
    return in_goal & (np.linalg.norm(now.ball_xy - xy, axis=1) < BALL_WITHIN_M)


def is_high_level(policy: Policy) -> bool:
    return "goal" in policy.info.observation.columns and policy.info.period_s == PERIOD_S


def is_dribbler(policy: Policy) -> bool:
    return "ball" in policy.info.observation.columns


def require_high_level(policy: Policy, legs: Legs) -> None:
    sizes = term_sizes(legs, is_dribbler(policy))
    policy.require(legs.robot, PERIOD_S, legs.names, sizes)
    info = policy.info
    order = (*info.observation.columns, *info.joint_names)
    if order != (*sizes, *legs.names) or info.observation.frames != 1:
        raise InputError(
            f"{policy.source} must observe one frame of {', '.join(sizes)} and give "
            f"{', '.join(legs.names)}, in these orders; make it with `poise train`"
        )


def turned(xy: Array, angle_rad: Array) -> Array:
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.column_stack([cos * xy[:, 0] - sin * xy[:, 1], sin * xy[:, 0] + cos * xy[:, 1]])


def _place(offset_b: Array) -> Array:
    """A direction, and the distance on a fine and a coarse scale, so that any is in range."""
    distance_m = np.linalg.norm(offset_b, axis=1, keepdims=True)
    direction = offset_b / np.maximum(distance_m, 1e-6)
    return np.hstack([direction, np.minimum(distance_m, 2) - 1, np.minimum(distance_m / 7, 2) - 1])
