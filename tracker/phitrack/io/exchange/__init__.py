"""Other tools' annotation formats, out and in."""

from phitrack.io.exchange.importing import read_tracks, training_masks
from phitrack.io.exchange.records import Annotations, Instance, TrackedObject

__all__ = ["Annotations", "Instance", "TrackedObject", "read_tracks", "training_masks"]
