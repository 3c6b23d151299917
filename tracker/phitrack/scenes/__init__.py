"""Generated pictures and clips with exact truth, for the demo, the tests and the experiments."""

from phitrack.scenes.scene import Scene, Shot
from phitrack.scenes.soccer import crossing, fast_ball, leaving, match, runner, runner_masks
from phitrack.scenes.stills import Still, salt_and_pepper, silhouettes, still

__all__ = [
    "Scene",
    "Shot",
    "Still",
    "crossing",
    "fast_ball",
    "leaving",
    "match",
    "runner",
    "runner_masks",
    "salt_and_pepper",
    "silhouettes",
    "still",
]
