"""Settings of the terms that follow a ventricle."""

from pydantic import Field

from phitrack.settings.section import Section


class HeartSettings(Section):
    """The terms of the `cardiac` and `echo` presets. A weight of 0 switches a term off."""

    network: float = Field(0.0, ge=0, le=100)
    """The weight of the learnt region term, with which `cardiac` finds and follows a heart in short-axis MR."""
    weights: str = ""
    """A file that `phitrack train-heart` wrote, in place of the shipped network's weights."""
    flow: float = Field(0.0, ge=0, le=100)
    """Beside the network's, the weight of the left cavity as optical flow carries it from end-diastole."""
    pool: float = Field(0.0, ge=0, le=100)
    """The force towards the bright blood's convex hull, per pixel of distance; beside the network, its weight."""
    threshold: float = Field(0.5, gt=0, lt=1)
    """Where blood begins, from the muscle's grey (0) to the blood's (1)."""
    wall: float = Field(0.0, ge=0, le=100)
    """The force towards the keyframe's contour, as the wall's tissue has carried it, per pixel of distance."""
    match: float = Field(0.3, ge=0, le=1)
    """How much of the way to the best-matching wall is gone in each frame. The rest trusts the flow."""
