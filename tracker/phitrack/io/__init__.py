"""Everything that reads or writes a file. Every command and window reads its input here."""

from phitrack.io.images import read_image
from phitrack.io.mask_folders import read_keyframes, read_masks
from phitrack.io.masks import PALETTE, read_labels, write_labels
from phitrack.io.opening import open_source
from phitrack.io.source import ArraySource, Frame, Source

__all__ = [
    "PALETTE",
    "ArraySource",
    "Frame",
    "Source",
    "open_source",
    "read_image",
    "read_keyframes",
    "read_labels",
    "read_masks",
    "write_labels",
]
