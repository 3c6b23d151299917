"""Settings of tracking between two keyframes."""

from pydantic import Field

from phitrack.settings.section import Section


class KeyframeSettings(Section):
    """How the forward and the backward pass are fused."""

    carry: float = Field(default=13.0, ge=0, le=100)
    """The weight, in log-odds, of the keyframes' own outlines, carried to a frame by flow. 0 switches it off."""
