"""Where a correction would do most good."""

import numpy as np

from phitrack.annotation.tracks import Status, Timeline

REACH = 12.0
"""The number of frames, either way, over which a keyframe's help falls off."""


def benefit(timeline: Timeline) -> np.ndarray:
    """For each tracked frame, the doubt that a keyframe there would remove: its own, and some of its neighbours'.

    Its help stops at the keyframes on either side. Frames that are stale are not judged.
    """
    judged = np.isin(timeline.status, (Status.TRACKED, Status.LOST)) & ~timeline.stale
    doubt = np.where(judged, 1.001 - timeline.confidence, 0)
    radius = int(4 * REACH)
    kernel = np.exp(-np.abs(np.arange(-radius, radius + 1)) / REACH)
    total = np.zeros(len(doubt))
    for first, stop in np.flatnonzero(np.diff(judged, prepend=False, append=False)).reshape(-1, 2):
        total[first:stop] = np.convolve(doubt[first:stop], kernel)[radius:-radius]
    return total * np.sqrt(doubt)
