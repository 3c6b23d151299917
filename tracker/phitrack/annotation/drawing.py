"""Drawing on an object in one frame, and what that takes from the objects round it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from phitrack.annotation import pixels, strokes
from phitrack.annotation.clicks import CLOSE_FROM_CLICK, ClickedFrame, core_of, obeys, overshoots
from phitrack.annotation.document import Document, RangeKind
from phitrack.annotation.tools import stroke_mask
from phitrack.annotation.tracks import Tracks
from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.io.regions import Region
from phitrack.networks import Memory
from phitrack.segmentation import Click, Prompt

T = TypeVar("T")
_MOST = 0.5
"""An outline that has more than this share of another object has taken it in, and does not merely border on it."""
_CORRECTION = 0.05
"""Taking more than this share of a tracked outline corrects that object too."""
_SLIVER = np.ones((5, 5), np.uint8)
_SAME_PLACE = 8
"""Pixels within which a click overrules another object's."""
_REMEMBERED_CLICKS, _REMEMBERED_KEYFRAMES = 500, 64


class Clicked(NamedTuple):
    """The box and clicks that led to an outline."""

    prompt: Prompt = Prompt()
    corrects: bool = False
    """Whether they corrected an outline that was tracked or drawn, or else gave one from nothing."""


class Drawing:
    """The drawing tools on a `document`, whose outlines `tracks` reads and whose frames `picture` gives.

    With `in_motion`, each frame follows the last in time. An object's id may be None, for a new one.
    """

    def __init__(
        self, document: Document, tracks: Tracks, picture: Callable[[int], np.ndarray], in_motion: bool
    ) -> None:
        self._document, self._tracks, self._picture, self._in_motion = document, tracks, picture, in_motion
        self._frame: tuple[tuple, ClickedFrame] | None = None
        # By object, frame and the keyframe's digest, so that the clicks follow undo and redo.
        self._clicked: dict[tuple[int, int, int], Clicked] = {}
        self._memories: dict[tuple[int, int, int], Memory] = {}

    def clicked(self, id: int | None, frame: int) -> Clicked:
        """What led to the keyframe of object `id` in `frame`. If no clicks are known, the next one corrects it."""
        return self._clicked.get(self._key(id or 0, frame), Clicked(corrects=True))

    def click(self, id: int | None, frame: int, point: Sequence[float], inside: bool) -> int:
        """Say that the (x, y) `point` in `frame` is `inside` object `id`, or not, and return the id."""
        [(x, y)] = Prompt.of(points=[point]).within(self._document.shape).points.tolist()
        before = self._shown(id, frame)
        prompt, corrects = self.clicked(id, frame) if before.any() else Clicked()
        prompt = prompt.clicked(x, y, inside)
        if id is not None and (redrawn := self._redrawn(id, frame, before, prompt)) is not None:
            mask, corrects = redrawn, True
        elif id is not None and corrects:
            mask = self._clicked_frame(frame).correct(
                id, before, self._others_clicks(id, frame, prompt) + prompt.clicks
            )
        elif id is not None and before.any():
            others, afresh = self._others_clicks(id, frame, prompt), partial(self._outline, id, frame, prompt)
            mask = self._clicked_frame(frame).refine(id, before, prompt.clicks, others, afresh)
        elif not inside:
            raise InputError("there is no outline here to take from; click inside the object first")
        elif not (mask := self._outline(id, frame, prompt)).any():
            raise InputError("nothing stands out at this point; try a box round the object")
        dab = stroke_mask(np.array([(x, y)]), 1, mask.shape) & inside
        return self._commit("Click", id, frame, mask, dab, Clicked(prompt, corrects))

    def prepare(self, id: int, frame: int) -> None:
        """Encode now what the next click on object `id` in `frame` may need."""
        prompt, corrects = self.clicked(id, frame)
        if not corrects and len(prompt.clicks) + 1 >= CLOSE_FROM_CLICK and (region := self._tracks.region(id, frame)):
            self._clicked_frame(frame).prepare(id, region.mask)

    def box(self, id: int | None, frame: int, box: Sequence[float]) -> int:
        """Outline object `id` afresh from a loose `box` in `frame`, and return the id."""
        self._shown(id, frame)
        if not (mask := self._outline(id, frame, prompt := Prompt.of(box))).any():
            raise InputError("nothing stands out in this box; draw it closer round the object")
        # What lies mostly in other objects is meant to be taken from them.
        owned = sum(np.count_nonzero(mask[each.slices] & each.pixels) for each in self._others(id, frame).values())
        return self._commit("Box", id, frame, mask, mask & (owned > _MOST * mask.sum()), Clicked(prompt))

    def refit(self, id: int, frame: int, inside: np.ndarray | None, outside: np.ndarray | None) -> None:
        """Fit the contour of object `id` in `frame` again round the strokes `inside` and `outside` it."""
        mask, image = self._shown(id, frame), self._picture(frame)
        inside, outside = (
            np.zeros_like(mask) if each is None else self._document.mask(each) for each in (inside, outside)
        )
        for stroke, side in ((inside, True), (outside, False)):
            if stroke.any():
                mask = strokes.refit(image, mask, stroke, side)
        self._commit("Stroke", id, frame, mask | (inside > outside), inside)

    def paint(self, id: int, frame: int, mask: np.ndarray) -> None:
        """Make `mask` the outline of object `id` in `frame`."""
        self._commit("Paint", id, frame, mask := self._document.mask(mask), mask)

    def tidy(self, kind: RangeKind, id: int, first: int, last: int) -> None:
        """Leave "no specks" or "no holes", as `kind` says, in object `id` from frame `first` to `last`."""
        document = self._document
        with document.edit("Remove specks" if kind == "no specks" else "Fill holes", id, min(first, last)):
            document.mark(kind, id, first, last, True)
            for frame in np.flatnonzero(document.dependencies(id).keyframe).tolist():
                if min(first, last) <= frame <= max(first, last):
                    drawn, shown = (
                        document.keyframe(id, frame),
                        self._tracks.regions(frame) if document.exclusive else {},
                    )
                    near = pixels.near(drawn, (each for other, each in shown.items() if other != id))
                    document.set_keyframe(
                        id, frame, pixels.tidied(drawn, kind == "no specks", kind == "no holes", near)
                    )

    def _shown(self, id: int | None, frame: int) -> np.ndarray:
        document, frame = self._document, self._document.frame(frame)
        return (Region() if id is None else self._tracks.region(document.unlocked(id), frame)).mask.on(document.shape)

    def _others(self, id: int | None, frame: int) -> dict[int, CroppedMask]:
        shown = self._tracks.regions(frame) if self._document.exclusive else {}
        return {other: region.mask for other, region in shown.items() if other != id}

    def _key(self, id: int, frame: int) -> tuple[int, int, int]:
        return id, frame, int(self._document.dependencies(id).digests[frame])

    def _clicked_frame(self, frame: int) -> ClickedFrame:
        document = self._document
        key = frame, document.store.digests("settings"), document.store.digests("prior")
        if not self._frame or self._frame[0] != key:
            image = self._picture(frame)
            following = self._picture(frame + 1) if self._in_motion and frame + 1 < document.count else None
            if self._frame and self._frame[0][1:] != key[1:]:
                self._memories.clear()
            self._frame = key, ClickedFrame(image, document.prior, document.settings, following)
        return self._frame[1]

    def _others_clicks(self, id: int | None, frame: int, prompt: Prompt) -> tuple[Click, ...]:
        """The clicks inside other objects are outside this one, unless the prompt has one at the same place."""
        theirs = (
            point for other in self._others(id, frame) for point in self.clicked(other, frame).prompt.points.tolist()
        )
        apart = [point for point in theirs if all(math.dist(point, own) > _SAME_PLACE for own in prompt.points)]
        return tuple(Click(x, y, False) for x, y in apart)

    def _outline(self, id: int | None, frame: int, prompt: Prompt) -> np.ndarray:
        """If the outline takes in other objects, as a rider's does the horse, they are clicked as outside it."""
        clicked_frame = self._clicked_frame(frame)
        mask = clicked_frame.outline(prompt)
        theirs = self._others_clicks(id, frame, prompt)
        outside = [click[:2] for click in theirs if not obeys(mask, click)][:1]
        for other in () if outside else self._others(id, frame).values():
            if np.count_nonzero(mask[other.slices] & other.pixels) > _MOST * other.area:
                outside.append(core_of(other, prompt.clicks))
        apart = clicked_frame.outline(Prompt.of(prompt, outside=outside)) if outside else mask
        return apart if apart.any() else mask

    def _redrawn(self, id: int, frame: int, tracked: np.ndarray, prompt: Prompt) -> np.ndarray | None:
        """In a frame that nobody has drawn on, the network knows the object from the keyframes on either side."""
        document, clicked_frame, click = self._document, self._clicked_frame(frame), prompt.clicks[-1]
        keyframes = np.flatnonzero(document.dependencies(id).keyframe).tolist()
        if (
            not (clicked_frame.network and keyframes and self._in_motion)
            or frame in keyframes
            or not (click.inside or tracked.any())
        ):
            return None
        sides = [at for at in keyframes if at < frame][-1:] + [at for at in keyframes if at > frame][:1]
        masks = {self._key(id, at): document.keyframe(id, at).mask for at in sides}
        memories = [
            self._memories.get(key) or clicked_frame.memorise(self._picture(key[1]), masks[key]) for key in masks
        ]
        for key, memory in zip(masks, memories, strict=True):
            _remember(self._memories, key, memory, _REMEMBERED_KEYFRAMES)
        clicks, size = (
            self._others_clicks(id, frame, prompt) + prompt.clicks,
            np.max([each.box[2:] for each in masks.values()], axis=0),
        )
        mask = clicked_frame.redraw(id, tracked, clicks, memories, size)
        if not mask.any() or not (tracked.any() or obeys(mask, click)) or overshoots(tracked, mask, click):
            return None
        return mask if obeys(mask, click) else clicked_frame.correct(id, mask, clicks)

    def _commit(
        self,
        label: str,
        id: int | None,
        frame: int,
        mask: np.ndarray,
        meant: np.ndarray,
        clicked: Clicked | None = None,
    ) -> int:
        """Make a keyframe. `meant` are the pixels that the person pointed at, as opposed to those that were found."""
        document = self._document
        with document.edit(label):
            id, frame = document.add_object() if id is None else document.unlocked(id), document.frame(frame)
            if drawn := CroppedMask.of(mask):
                drawn = self._shared_out(id, frame, drawn, meant[drawn.slices])
            document.set_keyframe(id, frame, drawn)
            if clicked:
                _remember(self._clicked, self._key(id, frame), clicked, _REMEMBERED_CLICKS)
            return id

    def _shared_out(self, id: int, frame: int, drawn: CroppedMask, meant: np.ndarray) -> CroppedMask:
        """Take from other objects what the drawing may have, and return it without the rest."""
        document, left_to, keepers = self._document, np.zeros_like(drawn.pixels), []
        order = document.order or [id]
        for other, theirs in self._others(id, frame).items():
            shared = drawn.pixels & theirs.on(drawn.pixels.shape, drawn.left, drawn.top)
            if not shared.any():
                continue
            if document.is_locked(other) or other in order[: order.index(id)]:
                left_to |= shared
                keepers.append(document.object(other).name)
                continue
            taken, is_keyframe = pixels.parts_touching(shared, meant), document.dependencies(other).keyframe[frame]
            if is_keyframe or np.count_nonzero(shared) > _MOST * theirs.area:
                left_to |= shared & ~taken
            if np.count_nonzero(taken) > (0 if is_keyframe else _CORRECTION * theirs.area):
                self._take(other, frame, theirs, replace(drawn, pixels=taken))
        kept = drawn.pixels & ~left_to
        if left_to.any() and not meant[kept].all():  # A found border is not quite the other object's, and leaves a rim.
            body = cv2.morphologyEx(kept.view(np.uint8), cv2.MORPH_OPEN, _SLIVER).view(bool)
            kept &= body | meant | ~cv2.dilate(left_to.view(np.uint8), _SLIVER).view(bool)
            kept = pixels.without_specks(kept) | pixels.parts_touching(kept, meant)
        if not kept.any():
            raise InputError(
                f"all of this belongs to {keepers[0]}, which is locked or in front"
                if keepers
                else "all of this belongs to other objects"
            )
        return CroppedMask.of(kept, drawn.left, drawn.top)

    def _take(self, other: int, frame: int, theirs: CroppedMask, taken: CroppedMask) -> None:
        """An object that is left with nothing gets no keyframe, as an empty one would say that it has gone."""
        rest = theirs.pixels & ~taken.on(theirs.pixels.shape, theirs.left, theirs.top)
        if not rest.any():
            self._document.remove_keyframe(other, frame)
            return
        left, clicks = replace(theirs, pixels=rest), self.clicked(other, frame).prompt.clicks
        self._document.set_keyframe(other, frame, left)
        mask = left.on(self._document.shape)
        clicked = Clicked(Prompt(None, tuple(click for click in clicks if obeys(mask, click))), corrects=True)
        _remember(self._clicked, self._key(other, frame), clicked, _REMEMBERED_CLICKS)


def _remember(known: dict[tuple[int, int, int], T], key: tuple[int, int, int], value: T, most: int) -> None:
    known[key] = value
    if len(known) > most:
        del known[next(iter(known))]
