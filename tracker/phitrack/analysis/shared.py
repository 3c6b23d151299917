"""One shape model for several subjects, so that their λ can be compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from phitrack.analysis.subjects import Subject
from phitrack.geometry import Outline, Pose
from phitrack.io.exchange import Annotations
from phitrack.metrics import jaccard
from phitrack.pipeline.basis import SAMPLE_SIZE
from phitrack.progress import Progress
from phitrack.shape import ShapeModel
from phitrack.shape.alignment import compact
from phitrack.shape.series import learn_own_model

_VOTES = 9  # The shapes of a subject that decide which way it faces.


def share_model(
    subjects: Sequence[Subject], clips: Mapping[str, Annotations], progress: Progress
) -> tuple[ShapeModel, list[Subject]]:
    """A model learnt from `subjects`, and each of them with its λ in it. Their outlines are in `clips`, by name.

    Each subject gives as many shapes as the next, so a long run does not outweigh a short one. `progress` counts the
    frames of the clips.
    """
    count = max(SAMPLE_SIZE // len(subjects), 4)
    samples = [_sample(subject, clips[subject.clip], count) for subject in subjects]
    first = learn_own_model(samples[0])
    mirrored = [False, *(_faces_away(sample, first) for sample in samples[1:])]
    shapes = (
        _mirror(shape) if turn else shape for sample, turn in zip(samples, mirrored, strict=True) for shape in sample
    )
    model = ShapeModel.from_masks(shapes, mirror=False)
    coefficients = [np.full((len(subject.frames), len(model.modes)), np.nan) for subject in subjects]
    poses = [Pose.from_array(pose) for pose in model.poses[::count]]  # Of each subject's first shape.
    for place, index, outline in _outlines(subjects, clips, progress):
        shape = _mirror(outline) if mirrored[place] else outline
        poses[place], coefficients[place][index] = model.project(shape, near=poses[place])
    measured = zip(subjects, coefficients, mirrored, strict=True)
    return model, [replace(subject, shared_coefficients=values, mirrored=turn) for subject, values, turn in measured]


def _sample(subject: Subject, annotations: Annotations, count: int) -> list[Outline]:
    """This many of its shapes, evenly spread. Those of a short clip are used more than once."""
    frames = subject.frames[subject.shown]
    picked = frames[np.linspace(0, len(frames) - 1, count).round().astype(int)].tolist()
    found = {
        frame: compact(each.outline())
        for frame in set(picked)
        for each in annotations.instances(frame)
        if each.id == subject.object.id and each.mask
    }
    mean = Outline(subject.model.grid, subject.model.mean)  # For a frame in which another object covers it.
    return [found.get(frame, mean) for frame in picked]


def _faces_away(sample: Sequence[Outline], model: ShapeModel) -> bool:
    """Whether the model draws most of these shapes better when they are mirrored."""

    def overlap(shape: Outline) -> float:
        pose, coefficients = model.project(shape, near=Pose())
        drawn, inside = model.level(coefficients, pose, shape.window) > 0, shape.phi > 0
        return jaccard(drawn, inside)

    gains = [overlap(_mirror(shape)) - overlap(shape) for shape in sample[:: max(len(sample) // _VOTES, 1)]]
    return bool(np.median(gains) > 0.01)


def _mirror(outline: Outline) -> Outline:
    return Outline(outline.window, np.ascontiguousarray(outline.phi[:, ::-1]))


def _outlines(
    subjects: Sequence[Subject], clips: Mapping[str, Annotations], progress: Progress
) -> Iterator[tuple[int, int, Outline]]:
    """Every outline, with its subject's place in the list and its frame's. Each mask is read once for all."""
    done, total = 0, sum(len(annotations.frames) for annotations in clips.values())
    for name, annotations in clips.items():
        places = {subject.object.id: place for place, subject in enumerate(subjects) if subject.clip == name}
        for index, frame in enumerate(annotations.frames):
            for each in annotations.instances(frame):
                if each.id in places and each.mask:
                    yield places[each.id], index, each.outline()
            progress(done := done + 1, total)
