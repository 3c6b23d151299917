"""From a box or clicks to an outline: a first estimate by the network or by colour, and then the solver."""

from phitrack.segmentation.prompt import Click, Prompt
from phitrack.segmentation.result import Segmentation, Stage
from phitrack.segmentation.still import Segmenter, segment

__all__ = ["Click", "Prompt", "Segmentation", "Segmenter", "Stage", "segment"]
