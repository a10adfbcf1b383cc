"""Planners that know the whole world. A network first learns to copy them from what it sees."""

import math

import numpy as np

from poise_core.arrays import Array
from poise_core.navigation import terrain as t
from poise_core.navigation import view as v
from poise_core.navigation.walker import Legs
from poise_core.rotation import wrapped
from poise_learn.compiled import compiled
from poise_learn.navigation.atlas import Atlas, gap_m, movers_near, way_at

_TURN_PER_S = 1.6
_TRIED_M_S = np.array(
    [(x, y) for x in (-0.35, 0, 0.35, 0.7, 1) for y in (-0.5, -0.25, 0, 0.25, 0.5)], float
)
_AHEAD_M, _LEFT_M = v.POINTS_B[v.FAR :].T
# The ground that is under the walker now, or will be before it can change its posture.
_SOON = np.flatnonzero((np.abs(_AHEAD_M - 0.35) < 0.8) & (np.abs(_LEFT_M) < 0.4))


def turning_rad_s(bearing_rad: Array) -> Array:
    return np.clip(_TURN_PER_S * bearing_rad, -1, 1)


def plan_route(
    atlas: Atlas, legs: Legs, worlds: Array, pose: Array, time_s: Array, view: Array
) -> tuple[Array, Array]:
    """Commands, and for each walker its way's cost and bearing, and the danger from movers."""
    corner_xy = atlas.terrain.corner_xy
    speeds, outlook = _steer(atlas.way_m, corner_xy, atlas.movers, worlds, pose, time_s)
    floor, overhang = view[:, -2 * v.NEAR : -v.NEAR][:, _SOON], view[:, -v.NEAR :][:, _SOON]
    step_m = t.HEIGHT_UNIT_M * np.ptp(floor, axis=1)
    lowest = overhang.max(axis=1)
    headroom_m = np.where(lowest, t.HEIGHT_UNIT_M * (255 - lowest), np.inf)
    return legs.command(speeds, step_m, headroom_m), outlook


@compiled
def _steer(
    ways_m: Array, corners_xy: Array, movers: Array, worlds: Array, pose: Array, time_s: Array
) -> tuple[Array, Array]:
    """Face down the way, and take the velocities that gain most on it and dodge the movers."""
    speeds, outlook = np.zeros((len(pose), 3)), np.zeros((len(pose), 3))
    costs, dangers = np.empty(len(_TRIED_M_S)), np.empty(len(_TRIED_M_S))
    for row in range(len(pose)):
        way_m, heading = ways_m[worlds[row]], pose[row, 2]
        x, y = pose[row, 0] - corners_xy[worlds[row], 0], pose[row, 1] - corners_xy[worlds[row], 1]
        bearing = _bearing_rad(way_m, x, y, heading)
        turn = min(max(_TURN_PER_S * bearing, -1), 1)
        cos, sin = math.cos(heading + 0.4 * turn), math.sin(heading + 0.4 * turn)
        near = movers_near(movers[worlds[row]], time_s[row], pose[row, 0], pose[row, 1], 4.5)
        for index, (ahead, left) in enumerate(_TRIED_M_S):
            vx, vy = cos * ahead - sin * left, sin * ahead + cos * left
            way = way_at(way_m, x + 0.4 * vx, y + 0.4 * vy) + way_at(
                way_m, x + 0.8 * vx, y + 0.8 * vy
            )
            dangers[index] = _danger(near, vx, vy)
            costs[index] = way / 1.2 + dangers[index] + 0.8 * left**2 + 1.5 * min(ahead, 0) ** 2
        weights = np.exp((costs.min() - costs) / 0.08)
        weights /= weights.sum()
        ahead, left = (weights * _TRIED_M_S[:, 0]).sum(), (weights * _TRIED_M_S[:, 1]).sum()
        if len(near):  # a walker dodges fastest along its heading
            turn = min(max(turn + 1.2 * left * min(dangers.max(), 1), -1), 1)
        speeds[row] = ahead, left, turn
        outlook[row] = way_at(way_m, x, y), bearing, (weights * dangers).sum()
    return speeds, outlook


@compiled
def _bearing_rad(way_m: Array, x_m: float, y_m: float, heading_rad: float) -> float:
    """Of a place 1.2 m down the way. It sets out ahead, so that a turn once begun is kept up."""
    x, y = x_m + 0.25 * math.cos(heading_rad), y_m + 0.25 * math.sin(heading_rad)
    for _ in range(6):
        slope_x = way_at(way_m, x + 0.1, y) - way_at(way_m, x - 0.1, y)
        slope_y = way_at(way_m, x, y + 0.1) - way_at(way_m, x, y - 0.1)
        length = math.hypot(slope_x, slope_y) + 1e-9
        x, y = x - 0.2 * slope_x / length, y - 0.2 * slope_y / length
    return (math.atan2(y - y_m, x - x_m) - heading_rad + math.pi) % (2 * math.pi) - math.pi


@compiled
def _danger(near: Array, vx: float, vy: float) -> float:
    danger = 0.0
    for box in near:
        for step in range(1, 7):
            time_s = 0.4 * step
            x, y = box[0] + (box[4] - vx) * time_s, box[1] + (box[5] - vy) * time_s
            danger += 8 * 0.72**step * max(0.85 - gap_m(x, y, box[2], box[3]), 0) ** 2
    return danger


def plan_dribble(legs: Legs, now: v.Moment, ball_m_s: Array, goal_xy: Array) -> Array:
    """Go round the ball to its far side from the goal, then walk through it."""
    xy, heading = now.pose[:, :2], now.pose[:, 2]
    ball_xy = now.ball_xy + 0.5 * ball_m_s
    shot = goal_xy - ball_xy - 0.5 * ball_m_s
    aim, shot_m = np.arctan2(shot[:, 1], shot[:, 0]), np.linalg.norm(shot, axis=1)
    behind_m, aside_m = v.turned(ball_xy - xy, -aim).T
    away_m, off_rad = np.hypot(behind_m, aside_m), np.arctan2(aside_m, behind_m)
    lined_up = np.exp(-((off_rad / 0.5) ** 2))
    # Lined up, it heads a little to the outside of the ball; otherwise along a tangent round it.
    round_rad = np.arcsin(np.minimum(0.75 / away_m, 1)) + 1.5 * np.maximum(0.7 - away_m, 0)
    course = aim + off_rad + np.sign(off_rad) * np.minimum(2.5 * np.abs(off_rad), round_rad)
    facing = np.where(away_m < 1.3, aim + off_rad * (1 - 0.5 * lined_up), course)
    gently = np.clip(0.25 + 0.2 * shot_m + 0.8 * np.maximum(away_m - 0.6, 0), 0, 1)
    velocity_b = gently[:, None] * np.column_stack(
        [np.cos(course - heading), np.sin(course - heading)]
    )
    excess = np.maximum(np.abs(velocity_b[:, 1]), -velocity_b[:, 0]) / 0.5
    velocity_b /= np.maximum(excess, 1)[:, None]
    return legs.plain(np.column_stack([velocity_b, turning_rad_s(wrapped(facing - heading))]))
