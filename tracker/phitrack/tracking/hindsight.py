"""Offline, a frame's result can wait for the network's next look, which then corrects it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, pairwise

from phitrack.settings import Settings
from phitrack.tracking.anchor import Anchor
from phitrack.tracking.clips import ClipFrame
from phitrack.tracking.fusion import pooled
from phitrack.tracking.result import Result
from phitrack.tracking.workers import for_each

Block = list[tuple[ClipFrame, dict[int, Result]]]
"""Consecutive frames with their results. The network has looked at every object in the last."""

LONGEST_BLOCK = 8
"""Frames. They are all held in memory."""
_LOOK_WEIGHT = 12.0
"""In log-odds, of a look's outline in the frame just before it."""


def corrected_blocks(
    frames: Iterable[ClipFrame],
    step: Callable[[ClipFrame, bool | None], dict[int, Result]],
    settings: Settings,
    looks: bool,
) -> Iterator[Block]:
    """Track the `frames` with `step`, whose second argument forces a look. Without `looks`, a block is one frame."""
    if not looks:
        yield from ([(frame, step(frame, None))] for frame in frames)
        return
    block: Block = []
    for frame, following in pairwise(chain(frames, [None])):
        assert frame
        closing = following is None or len(block) + 1 >= min(settings.network.interval, LONGEST_BLOCK)
        block.append((frame, results := step(frame, closing or None)))
        if closing or all(result.looked or result.status != "tracked" for result in results.values()):
            for_each(list(results), partial(_correct, block, settings))
            yield block
            block = []


def _correct(block: Block, settings: Settings, label: int) -> None:
    """Each look votes in the frames since the look before, the more the nearer they are."""
    waiting: Block = []
    for frame, results in block:
        if (result := results.get(label)) and result.status == "tracked" and not result.looked:
            waiting.append((frame, results))
            continue
        if waiting and result and result.looked:
            anchor = Anchor(frame.image, result.visible, settings.window.denoise)
            for count, (earlier, found) in enumerate(waiting, 1):
                vote = anchor, _LOOK_WEIGHT * count / (len(waiting) + 1)
                found[label] = pooled([(found[label], 1.0)], [vote], earlier.image, settings)
        waiting = []
