"""What a run writes."""

from pydantic import Field

from phitrack.settings.section import Section


class OutputSettings(Section):
    """What a run writes."""

    masks: bool = True
    """Write `masks/`, a PNG for each frame."""
    overlay: bool = True
    """Write `overlay.mp4`."""
    sound: bool = True
    """Keep the source's sound in the overlay."""
    table: bool = True
    """Write `shape.csv`."""
    models: bool = True
    """Write `models/`, the basis of each object's λ."""
    plot: bool = True
    """Write `shape.png`, the plot of pose and λ over time."""
    checkpoint_frames: int = Field(250, ge=1)
    """How often all is saved that `--resume` needs: a stopped run repeats at most this many frames."""
