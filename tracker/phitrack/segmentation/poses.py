"""The search for the starting pose: many shapes of the model, at many angles, mirrored too, tried in the box.

A shape is held stretched to fill a square, and the picture is resampled for each place that the shape's
bounding box might have. One matrix product then scores every shape in every place.
"""

import itertools
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.segmentation.grid import SearchGrid, blur
from phitrack.shape import ShapeModel

_SIDE = 24
_UNIT_SQUARE = (np.indices((_SIDE, _SIDE))[::-1].reshape(2, -1) + 0.5) / _SIDE
_SHAPES = 100
_TURNED_SHAPES = 8
_TILTS = (0, -10, 10)
_TURNS = range(20, 341, 20)
# The gaps between the box's left, top, right and bottom and the object, as shares of the box.
_LOOSE = list(itertools.product((0.015, 0.055, 0.095), repeat=4))[::2]
_VERY_LOOSE = list(itertools.product((0.11, 0.19), repeat=4))
_GAPS = np.array(_LOOSE + _VERY_LOOSE)

# Scores are log-probabilities.
_REGION = 90.0
_EDGES = 5.0
_STRETCH = 0.15
_TILT_COST = 0.1  # per degree
_TURN_COST = 8.0
_GAP_COST = 30.0
_SHORTLIST = 100
_VOTERS = 20
_VOTE_SIDE = 32  # the box's mean side on the grid where the shapes vote
_PART = 2.7  # the size, on that grid, of a part that chooses its own shapes
_PART_REGION = 8.0
_PART_WHOLE = 0.3


@dataclass(frozen=True)
class Templates:
    """A model's shapes, each stretched to fill a square, with what scoring them needs."""

    masks: np.ndarray  # [template, 2 * _SIDE, 2 * _SIDE], from 0 to 1
    regions: np.ndarray  # [template, _SIDE²]
    edges: np.ndarray  # [template, 3 * _SIDE²]
    aspects: np.ndarray  # log(width / height)
    costs: np.ndarray
    poses: list[Pose]  # that put the bounding box's centre at (0, 0) and make its area 1


class PoseSearch:
    """The shapes of a `model` that fit the edges on a `grid` best, ready to vote on its pixels."""

    def __init__(self, model: ShapeModel, grid: SearchGrid) -> None:
        templates = self._templates = _templates(model)
        self._window = grid.window
        corner, size = np.array(grid.box[:2]), np.array(grid.box[2:])
        self._corners, self._sizes = corner + _GAPS[:, :2] * size, size * (1 - _GAPS[:, :2] - _GAPS[:, 2:])
        self._points = (self._corners.T[..., None] + self._sizes.T[..., None] * _UNIT_SQUARE[:, None]).astype(
            np.float32
        )
        self._shares = (self._sizes.prod(1) / size.prod() / _SIDE**2).astype(np.float32)

        stretch = templates.aspects[:, None] - np.log(self._sizes[:, 0] / self._sizes[:, 1])
        costs = 0.5 * (stretch / _STRETCH) ** 2 + templates.costs[:, None] + _GAP_COST * (_GAPS - 0.1).clip(0).sum(1)
        scores = _EDGES * (templates.edges @ self._sampled(blur(_picture_edges(grid), 0.7)).T) - costs
        self._shortlist = np.argsort(-scores.max(1), kind="stable")[:_SHORTLIST]
        self._regions, self._scores = templates.regions[self._shortlist], scores[self._shortlist].astype(np.float32)

        self._vote_shape = tuple(max(round(length * _VOTE_SIDE / grid.side), 2) for length in grid.window.shape)
        self._parts = [_parts(length) for length in self._vote_shape]
        self._drawings: dict[tuple[int, int], np.ndarray] = {}

    def vote(self, evidence: np.ndarray) -> tuple[np.ndarray, Pose]:
        """How likely each pixel is to be inside, by the shapes that best fit these log-odds; and the best one's pose.

        Each part of the picture weighs the shapes again, so the head may come from one and the legs from another.
        """
        smooth = blur(evidence, 1)
        scores = self._scores + _REGION * (self._regions @ self._sampled(smooth).T * self._shares)
        ranks = np.argsort(-scores.max(1), kind="stable")[:_VOTERS]
        voters = list(zip(self._shortlist[ranks].tolist(), scores[ranks].argmax(1).tolist(), strict=True))
        masks = np.array([self._drawn(*voter) for voter in voters])
        (pool_y, spread_y), (pool_x, spread_x) = self._parts
        fits = pool_y @ (masks * cv2.resize(smooth, self._vote_shape[::-1])) @ pool_x.T
        local = _PART_REGION * fits + _PART_WHOLE * scores[ranks].max(1)[:, None, None]
        weights = np.exp((local - local.max(0)).clip(-30))
        chance = (spread_y @ (weights / weights.sum(0)) @ spread_x.T * masks).sum(0)
        return cv2.resize(chance, evidence.shape[::-1]).clip(0, 1), self._pose(*voters[0])

    def _sampled(self, values: np.ndarray) -> np.ndarray:
        xs, ys = self._points
        return cv2.remap(values, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(len(xs), -1)

    def _drawn(self, template: int, place: int) -> np.ndarray:
        """A template in its place, on the grid where the shapes vote."""
        if (template, place) not in self._drawings:
            zoom = np.divide(self._vote_shape, self._window.shape)[::-1]
            dx, dy = (self._sizes[place] * zoom / (2 * _SIDE)).tolist()
            x, y = ((self._corners[place] + 0.5) * zoom - 0.5).tolist()
            matrix = np.array([[dx, 0, x + dx / 2], [0, dy, y + dy / 2]])
            self._drawings[template, place] = cv2.warpAffine(
                self._templates.masks[template], matrix, self._vote_shape[::-1]
            )
        return self._drawings[template, place]

    def _pose(self, template: int, place: int) -> Pose:
        pose, size = self._templates.poses[template], float(np.sqrt(self._sizes[place].prod())) * self._window.step
        x, y = self._window.to_image(self._corners[place] + self._sizes[place] / 2).tolist()
        return Pose(x + size * pose.x, y + size * pose.y, size * pose.scale, pose.angle_deg, pose.mirrored)


@lru_cache(maxsize=2)
def _templates(model: ShapeModel) -> Templates:
    """The training shapes as the model draws them: near their own angles, and a few at any angle, at a cost."""
    shapes = np.unique(np.linspace(0, len(model.scores) - 1, _SHAPES).astype(int))
    turned = shapes[:: -(-len(shapes) // _TURNED_SHAPES)]
    masks, aspects, costs, poses = [], [], [], []
    for shape in shapes:
        field = model.field(model.scores[shape])
        field = field if field.max() > 0 else model.mean
        hull = Outline(model.grid, field).hull
        angle, mirrored = float(model.poses[shape, 3]), bool(model.poses[shape, 4])
        for turn in (*_TILTS, *(_TURNS if shape in turned else ())):
            upright = Pose(0, 0, 1, angle + turn, mirrored)
            corners = upright.to_image(hull)
            low, size = corners.min(0) - 0.5, np.ptp(corners, axis=0) + 1
            steps = size / (2 * _SIDE)
            to_model = cv2.invertAffineTransform(upright.matrix) @ np.array(
                [[steps[0], 0, low[0] + steps[0] / 2], [0, steps[1], low[1] + steps[1] / 2], [0, 0, 1]]
            )
            to_model[:, 2] += model.origin
            mask = (Window(0, 0, 1, 2 * _SIDE, 2 * _SIDE).sample(field, to_model, -1) + 0.5).clip(0, 1)
            scale = float(size.prod() ** -0.5)
            x, y = (-(low + size / 2) * scale).tolist()
            masks += [mask, mask[:, ::-1]]
            poses += [Pose(x, y, scale, angle + turn, mirrored), Pose(-x, y, scale, -angle - turn, not mirrored)]
            aspects += 2 * [np.log(size[0] / size[1])]
            costs += 2 * [_TILT_COST * abs(turn) if turn in _TILTS else _TURN_COST]
    stack = np.array(masks)
    small = (stack[:, ::2, ::2] + stack[:, 1::2, ::2] + stack[:, ::2, 1::2] + stack[:, 1::2, 1::2]) / 4
    return Templates(
        stack, small.reshape(len(small), -1), _shape_edges(small), np.array(aspects), np.array(costs), poses
    )


def _orientation(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient's direction as (cos 2θ, sin 2θ, 1), which has no sign, and its length."""
    dx, dy = (np.atleast_3d(cv2.Sobel(image, cv2.CV_32F, *order, scale=1 / 8)) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (np.einsum("ijk,ijk->ij", a, b) for a, b in ((dx, dx), (dy, dy), (dx, dy)))
    square = xx + yy + 1e-12
    return np.dstack((xx - yy, 2 * xy, square)) / square[..., None], np.sqrt(square)


def _picture_edges(grid: SearchGrid) -> np.ndarray:
    direction, length = _orientation(blur(grid.colour, 0.8))
    strength = length / (length + 1.5 * length.mean())
    edges = direction * strength[..., None]
    edges[..., 2] -= strength.mean()  # or the longest outline would always win
    return edges


def _shape_edges(masks: np.ndarray) -> np.ndarray:
    padded = np.pad(masks, ((0, 0), (1, 1), (1, 1)))
    direction, length = _orientation(padded.reshape(-1, _SIDE + 2))
    edges = (direction * length[..., None]).reshape(*padded.shape, 3)[:, 1:-1, 1:-1].reshape(len(masks), -1)
    return edges / np.sqrt(edges[:, 2::3].sum(1, keepdims=True))


def _parts(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that pool one axis into ten overlapping parts, and that spread them back."""
    distances = (np.arange(length) - np.linspace(0, length, 10)[:, None]) / _PART
    kernel = np.exp(-0.5 * distances.clip(-8, 8) ** 2, dtype=np.float32)
    return kernel / kernel.sum(1, keepdims=True), (kernel / kernel.sum(0)).T
