"""φ = φ_M + Σ λ_j U_j (Rousson et al., section 3)."""

import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Outline, Pose, Window, redistance
from phitrack.migration import Format
from phitrack.shape.alignment import Alignment, align, compact, find_pose, mean_shape, on_common_grid
from phitrack.shape.pca import MAX_MODES, modes_for_share, principal_modes
from phitrack.shape.registration import Fit, Norm, register, samples_of

FORMAT: Format[dict[str, np.ndarray]] = Format("shape model")
MAX_FILE_BYTES = 64 * 2**20
"""Unpacked. The largest model that `from_masks` makes is less than half of this."""
_EXAMPLES = 30

Coefficients = Sequence[float] | np.ndarray


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A mean shape and its modes, as distance functions on a grid of model pixels. It never changes."""

    mean: np.ndarray
    """φ_M, [row, column]: the training shapes' average, so that each λ averages 0 over them."""
    modes: np.ndarray
    """U_j, [mode, row, column], each one standard deviation long, so that λ is in standard deviations."""
    shares: np.ndarray
    """Each mode's share of the training set's variance."""
    spread: np.ndarray
    """The training set's standard deviation at each pixel."""
    origin: np.ndarray
    """The grid point (x, y) of the model's centre."""
    examples: np.ndarray
    """A few of the aligned training shapes, [shape, row, column]."""
    scores: np.ndarray
    """λ of every training shape, [shape, mode]."""
    poses: np.ndarray
    """x, y, scale, angle_deg and mirrored of every training shape, [shape, 5]."""

    @classmethod
    def from_masks(
        cls,
        masks: Iterable[np.ndarray | Outline],
        variance: float = 0.98,
        modes: int | None = None,
        alignment: Alignment = "registration",
        mirror: bool = True,
    ) -> "ShapeModel":
        """Learn a model from `masks`, one training shape each. Empty ones are skipped.

        It keeps at most `modes` modes, or else enough for a share of the `variance`. `alignment` is `registration`, or
        `radius` to match centroid, mean radius and long axis. With `mirror`, a shape that faces the other way is
        mirrored.
        """
        if not 0 < variance <= 1:
            raise InputError(f"variance {variance}: expected a share above 0 and at most 1")
        if modes is not None and not 0 <= modes <= MAX_MODES:
            raise InputError(f"modes {modes}: expected 0 to {MAX_MODES}")
        shapes = [compact(outline) for outline in map(Outline.of, masks) if not outline.is_empty]
        if not shapes:
            raise InputError("a shape model needs at least one mask with an object in it")
        poses = align(shapes, alignment, mirror)
        grid, aligned = on_common_grid(shapes, poses)
        mean = aligned.mean(0)
        directions, shares, scores = principal_modes(aligned, mean)
        examples = aligned[np.unique(np.linspace(0, len(aligned) - 1, _EXAMPLES).astype(int))]
        origin, placed = -np.array([grid.x, grid.y]), np.array([pose.array for pose in poses])
        model = cls(mean, directions, shares, aligned.std(0), origin, examples, scores, placed)
        return model.keep(range(modes_for_share(shares, variance) if modes is None else min(modes, len(shares))))

    def keep(self, modes: Iterable[int]) -> "ShapeModel":
        """The model with only these modes. With none it is the static prior, whose one shape is the `template`."""
        chosen = list(modes)
        kept = replace(self, modes=self.modes[chosen], shares=self.shares[chosen], scores=self.scores[:, chosen])
        return kept if chosen else replace(kept, mean=self.template.phi)

    @cached_property
    def template(self) -> Outline:
        """The one shape that best stands for all, by which poses are found. The average loses limbs that move."""
        return Outline(self.grid, mean_shape(self.mean, self.examples if len(self.examples) else self.mean[None]))

    @cached_property
    def basis(self) -> np.ndarray:
        """The mean and the modes side by side, [row, column, 1 + modes]."""
        return np.ascontiguousarray(np.dstack((self.mean, *self.modes)), np.float32)

    @cached_property
    def grid(self) -> Window:
        """The model's grid, in the model's frame."""
        return Window(-float(self.origin[0]), -float(self.origin[1]), 1.0, self.mean.shape[1], self.mean.shape[0])

    def field(self, coefficients: Coefficients) -> np.ndarray:
        """φ_M + Σ λ_j U_j on the model's grid. Coefficients that are left out count as zero."""
        given, count = np.asarray(coefficients, np.float32), min(len(coefficients), len(self.modes))
        if given[count:].any():
            raise InputError(f"{len(given)} coefficients for a model with {len(self.modes)} modes")
        change = given[:count] @ self.modes[:count].reshape(count, self.mean.size)
        return (self.mean + change.reshape(self.mean.shape)).astype(np.float32, copy=False)

    def place(self, values: np.ndarray, pose: Pose, window: Window, outside: float | None = None) -> np.ndarray:
        """Values on the model's grid, where the pose puts them on a window of the image."""
        (a, b, x), (c, d, y) = cv2.invertAffineTransform(pose.matrix).tolist()
        x, y = x + a * window.x + b * window.y + self.origin[0], y + c * window.x + d * window.y + self.origin[1]
        to_model = np.array([[a * window.step, b * window.step, x], [c * window.step, d * window.step, y]])
        return window.sample(values, to_model, outside)

    def level(self, coefficients: Coefficients, pose: Pose, window: Window) -> np.ndarray:
        """The instance's level set on a window, in the window's pixels."""
        ratio = pose.scale / window.step
        return self.place(self.field(coefficients) * np.float32(ratio), pose, window, -16 * ratio)

    def outline(self, coefficients: Coefficients, pose: Pose) -> Outline:
        """The shape with these `coefficients`, placed in the image by `pose`."""
        height, width = self.mean.shape
        corners = pose.to_image(np.array([(0, 0), (width, 0), (0, height), (width, height)]) - self.origin)
        (x, y), (columns, rows) = corners.min(0).tolist(), np.ceil(np.ptp(corners, axis=0) / pose.scale).tolist()
        window = Window(x, y, pose.scale, int(columns), int(rows))
        return Outline(window, redistance(self.level(coefficients, pose, window)))

    def instance(self, coefficients: Coefficients, pose: Pose, shape: tuple[int, ...]) -> np.ndarray:
        """The boolean mask of the shape with these coefficients and this pose, in an image of this shape."""
        return self.outline(coefficients, pose).mask(shape)

    def project(self, region: np.ndarray | Outline, near: Pose | None = None) -> tuple[Pose, np.ndarray]:
        """The pose and coefficients of the instance nearest to `region`, a mask or an outline.

        `near` is the pose in a neighbouring frame. It saves the search, and keeps the angle and mirroring continuous.
        """
        outline = Outline.of(region)
        if outline.is_empty:
            raise InputError("an empty mask has no shape to project")
        shape = compact(outline)
        pose = find_pose(self.template, shape, near=near)
        samples = samples_of(shape.window, shape.phi, pose.scale)
        return self.refit(samples, pose, np.zeros(len(self.modes)), steps=6)[:2]

    def refit(
        self,
        samples: np.ndarray,
        pose: Pose,
        coefficients: np.ndarray,
        *,
        steps: int,
        norm: Norm = "square",
        inertia: float = 0.0,
    ) -> Fit:
        """Improve a pose and coefficients, as `register` describes."""
        return register(self.basis, self.grid, samples, pose, coefficients, steps=steps, norm=norm, inertia=inertia)

    def reconstruct(self, mask: np.ndarray) -> np.ndarray:
        """The mask as well as the model can draw it."""
        pose, coefficients = self.project(mask)
        return self.instance(coefficients, pose, mask.shape)

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole model; `ShapeModel(**arrays)` makes it again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def save(self, path: str | Path) -> None:
        """Write the model to `path`, as an .npz of plain arrays."""
        draft = Path(f"{path}.part")
        contents: dict[str, Any] = {"format_version": FORMAT.version, **self.arrays()}
        try:
            with draft.open("wb") as file:
                np.savez_compressed(file, **contents)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | Path) -> "ShapeModel":
        """The model that `save` wrote to `path`."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                    raise InputError(f"{path}: larger than the {MAX_FILE_BYTES >> 20} MB that a shape model may be")
            with np.load(path, allow_pickle=False) as file:
                arrays = FORMAT.upgrade(dict(file), int(file["format_version"]), path)
            model = cls(**{field.name: arrays[field.name] for field in fields(cls)})
            model._check()
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{path}: {error.strerror or error}") from error
        except Exception as error:  # zipfile, zlib and numpy each have their own errors for damage
            raise InputError(f"{path}: not a phitrack shape model, or a damaged one") from error
        return model

    def _check(self) -> None:
        grid, count = self.mean.shape, len(self.modes)
        shapes = (self.modes.shape, self.shares.shape, self.spread.shape, self.origin.shape, self.examples.shape[1:])
        fits = shapes == ((count, *grid), (count,), grid, (2,), grid) and len(grid) == 2 and count <= MAX_MODES
        numbers = all(array.dtype.kind == "f" and np.isfinite(array).all() for array in self.arrays().values())
        if not (fits and numbers and min(grid) > 1 and self.scores.shape == (len(self.poses), count)):
            raise ValueError("the arrays do not fit together")
