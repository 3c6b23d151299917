"""Generated pictures and clips with exact truth, for the demo, the tests and the experiments."""

from phitrack.scenes.scene import Scene, Shot
from phitrack.scenes.soccer import crossing, fast_ball, leaving, match, runner, runner_masks

__all__ = ["Scene", "Shot", "crossing", "fast_ball", "leaving", "match", "runner", "runner_masks"]
