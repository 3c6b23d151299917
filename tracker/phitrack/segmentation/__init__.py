"""From a box or clicks to an outline: a first estimate by the network or by colour, and then the solver."""

from phitrack.segmentation.prompt import Click, Prompt
from phitrack.segmentation.result import EvolutionStep, Segmentation
from phitrack.segmentation.still import Segmenter, segment

__all__ = ["Click", "EvolutionStep", "Prompt", "Segmentation", "Segmenter", "segment"]
