"""The worlds that training is using, each with its raster and the cost of the way to its goal."""

import math
from collections.abc import Sequence

import numpy as np

from poise_core.arrays import Array
from poise_core.navigation import terrain as t
from poise_core.navigation import worlds as w
from poise_core.navigation.view import POINTS_B
from poise_core.navigation.walker import Legs
from poise_learn.compiled import compiled

WAY_CELL_M = 2 * t.CELL_M
_AHEAD_M, _LEFT_M = POINTS_B.T.astype(np.float32, order="C")
_STARTS = 256
_MOVERS = 50
_BLOCKED_COST = 30.0  # of a metre; finite, so that there is a way out from everywhere


class Atlas:
    """World i is of the kind `kinds[i % len(kinds)]`. Moving boxes are in no raster."""

    def __init__(
        self, kinds: Sequence[str], count: int, legs: Legs, rng: np.random.Generator
    ) -> None:
        self._kinds, self._legs, self._rng = kinds, legs, rng
        self.layouts = [w.Layout(np.zeros(2))] * count
        self.terrain = t.Terrain.empty(count)
        self.way_m = np.zeros((count, t.CELLS // 2, t.CELLS // 2), np.float32)
        self.goal_xy, self.drops = np.zeros((count, 2)), np.zeros(count, bool)
        self.movers = np.zeros((count, _MOVERS, w.COLUMNS))  # a RATE of 0 ends a world's list
        self.starts_xy = np.zeros((count, _STARTS, 2))
        for world in range(count):
            self.redraw(world)

    def redraw(self, world: int) -> None:
        kind = self._kinds[world % len(self._kinds)]
        layout = self.layouts[world] = w.WORLDS[kind](self._rng)
        moves = layout.boxes[:, w.RATE] > 0
        self.movers[world] = 0
        self.movers[world, : moves.sum()] = layout.boxes[moves]
        self.goal_xy[world], self.drops[world] = layout.goal_xy, kind == "trail"
        still = w.Layout(layout.goal_xy, layout.boxes[~moves], layout.ground_m)
        surfaces = t.Surfaces.of(still)
        self.terrain.draw(world, surfaces, self._legs)
        quarters = [
            self.terrain.layers[world, t.ROOM, x::2, y::2].astype("f4") for x, y in np.ndindex(2, 2)
        ]
        room_m = np.mean(quarters, axis=0) * (t.ROOM_M / 255)
        cost = 1 + 8 * (1 - room_m / t.ROOM_M) ** 2 + _BLOCKED_COST * (room_m < self._legs.radius_m)
        _sweep(self.way_m[world], cost, *(layout.goal_xy - surfaces.corner_xy) / WAY_CELL_M - 0.5)
        self.starts_xy[world] = self._starts(world, room_m, surfaces, layout.boxes[moves])

    def room_at(self, worlds: Array, pose: Array, time_s: Array) -> Array:
        """What a raster with the movers in it would hold at the points of each walker's view."""
        terrain = self.terrain
        return _room_at(terrain.layers, terrain.corner_xy, self.movers, worlds, pose, time_s)

    def _starts(self, world: int, room_m: Array, surfaces: t.Surfaces, movers: Array) -> Array:
        """Clear and level places, and more of those from which the way is not straight."""
        xy = surfaces.centres_xy((slice(0, None, 2),) * 2) + t.CELL_M / 2
        straight_m, way_m = np.linalg.norm(xy - self.goal_xy[world], axis=2), self.way_m[world]
        clear = room_m > self._legs.radius_m + self._legs.reach_m + 0.1
        fit = clear & (straight_m > 2) & (straight_m < 15) & (way_m < straight_m + 20)
        weight = 0.5 + np.clip(way_m - straight_m, 0, 4)[fit]
        xy = self._rng.choice(xy[fit], 2 * _STARTS, p=weight / weight.sum(dtype=float))
        boxes = self.layouts[world].boxes
        low = boxes[(boxes[:, w.TOP] > 0) & (boxes[:, w.TOP] < 1) & (boxes[:, w.RATE] == 0)]
        avoided = np.vstack([low, w.boxes_at(movers, 0)[0]])
        free = (w.distance_m(avoided, xy[:, None]) > 0.8).all(axis=1)
        return np.resize(np.vstack([np.zeros(2), xy[free]]), (_STARTS, 2))


@compiled
def _sweep(way_m: Array, cost: Array, goal_x: float, goal_y: float) -> None:
    """Solves the eikonal equation by fast sweeping (Zhao 2005)."""
    size = len(cost)
    way_m[:] = 1e4
    for x in range(int(goal_x) - 1, int(goal_x) + 3):
        for y in range(int(goal_y) - 1, int(goal_y) + 3):
            way_m[x, y] = WAY_CELL_M * math.hypot(x - goal_x, y - goal_y)
    for sweep in range(12):
        for i in range(size):
            x = i if sweep % 2 else size - 1 - i
            for j in range(size):
                y = j if sweep // 2 % 2 else size - 1 - j
                a = min(way_m[max(x - 1, 0), y], way_m[min(x + 1, size - 1), y])
                b = min(way_m[x, max(y - 1, 0)], way_m[x, min(y + 1, size - 1)])
                step = WAY_CELL_M * cost[x, y]
                if min(a, b) + 0.7 * step >= way_m[x, y]:
                    continue
                if abs(a - b) >= step:
                    through = min(a, b) + step
                else:
                    through = (a + b + math.sqrt(2 * step**2 - (a - b) ** 2)) / 2
                way_m[x, y] = min(way_m[x, y], through)


@compiled
def way_at(way_m: Array, x_m: float, y_m: float) -> float:
    """Bilinear, at a place measured from the raster's corner."""
    last = len(way_m) - 1.001
    x, y = min(max(x_m / WAY_CELL_M - 0.5, 0), last), min(max(y_m / WAY_CELL_M - 0.5, 0), last)
    i, j = int(x), int(y)
    u, v = x - i, y - j
    low = (1 - v) * way_m[i, j] + v * way_m[i, j + 1]
    return (1 - u) * low + u * ((1 - v) * way_m[i + 1, j] + v * way_m[i + 1, j + 1])


@compiled
def movers_near(movers: Array, time_s: float, x_m: float, y_m: float, within_m: float) -> Array:
    """Rows of a centre from that place, half sides, and a velocity."""
    found, count = np.empty((len(movers), 6)), 0
    for box in movers:
        if box[w.RATE] == 0:
            break
        phase = (box[w.PHASE] + box[w.RATE] * time_s) % 2
        share, rate = 1 - abs(1 - phase), box[w.RATE] if phase < 1 else -box[w.RATE]
        x, y = box[w.X] + share * box[w.TRAVEL_X] - x_m, box[w.Y] + share * box[w.TRAVEL_Y] - y_m
        if x * x + y * y < within_m**2:
            vx, vy = rate * box[w.TRAVEL_X], rate * box[w.TRAVEL_Y]
            found[count] = x, y, box[w.HALF_X], box[w.HALF_Y], vx, vy
            count += 1
    return found[:count]


@compiled
def gap_m(x_m: float, y_m: float, half_x_m: float, half_y_m: float) -> float:
    """From a point to a box about the origin."""
    return math.sqrt(max(abs(x_m) - half_x_m, 0) ** 2 + max(abs(y_m) - half_y_m, 0) ** 2)


@compiled
def _room_at(
    layers: Array, corners_xy: Array, movers: Array, worlds: Array, pose: Array, time_s: Array
) -> Array:
    room = np.empty((len(pose), len(_AHEAD_M)), np.uint8)
    squares, cells = np.empty_like(_AHEAD_M), np.empty(len(_AHEAD_M), np.uint32)
    zero, last, per_m = np.float32(0), np.float32(t.CELLS - 1), np.float32(1 / t.CELL_M)
    for row, world in enumerate(worlds):
        cos, sin = np.float32(math.cos(pose[row, 2])), np.float32(math.sin(pose[row, 2]))
        x, y = pose[row, 0], pose[row, 1]
        xs, ys = cos * _AHEAD_M - sin * _LEFT_M, sin * _AHEAD_M + cos * _LEFT_M
        from_x, from_y = np.float32(x - corners_xy[world, 0]), np.float32(y - corners_xy[world, 1])
        for i in range(len(cells)):
            along_x = np.int32(min(max((xs[i] + from_x) * per_m, zero), last))
            along_y = np.int32(min(max((ys[i] + from_y) * per_m, zero), last))
            cells[i] = along_x * t.CELLS + along_y
        raster = layers[world, t.ROOM].ravel()
        for i in range(len(cells)):
            room[row, i] = raster[cells[i]]
        squares[:] = 1
        near = movers_near(movers[world], time_s[row], x, y, 13.0).astype(np.float32)
        for box in near:
            box_x, box_y, half_x, half_y = box[0], box[1], box[2], box[3]
            if cos * box_x + sin * box_y < -2.6 or abs(cos * box_y - sin * box_x) > 7:
                continue  # out of sight
            for i in range(len(squares)):
                dx, dy = abs(xs[i] - box_x) - half_x, abs(ys[i] - box_y) - half_y
                dx, dy = dx if dx > zero else zero, dy if dy > zero else zero
                square = dx * dx + dy * dy
                squares[i] = square if square < squares[i] else squares[i]
        for i in range(len(squares) if len(near) else 0):
            if squares[i] < t.ROOM_M**2:
                # A raster measures to the centre of the box's outermost cell.
                gap = math.sqrt(squares[i]) + t.CELL_M / 2 if squares[i] else 0.0
                room[row, i] = min(room[row, i], int(255 * gap / t.ROOM_M))
    return room
