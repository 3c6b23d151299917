"""Distance functions, poses, windows, cropped masks and sub-pixel outlines."""

from phitrack.geometry.cropped import CroppedMask
from phitrack.geometry.distance import redistance, signed_distance
from phitrack.geometry.outline import Outline
from phitrack.geometry.pose import Pose
from phitrack.geometry.window import Box, Window, enclosing_box

__all__ = ["Box", "CroppedMask", "Outline", "Pose", "Window", "enclosing_box", "redistance", "signed_distance"]
