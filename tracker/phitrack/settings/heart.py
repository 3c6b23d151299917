"""Settings of the two terms that follow a ventricle."""

from pydantic import Field

from phitrack.settings.section import Section


class HeartSettings(Section):
    """The terms of the `cardiac` and `echo` presets. A weight of 0 switches a term off."""

    pool: float = Field(0.0, ge=0, le=100)
    """The force towards the convex hull of the bright blood, per pixel of distance from it."""
    threshold: float = Field(0.5, gt=0, lt=1)
    """Where blood begins, from the muscle's grey (0) to the blood's (1)."""
    wall: float = Field(0.0, ge=0, le=100)
    """The force towards the keyframe's contour, bent to where the wall looks as it did there, per pixel of distance."""
    match: float = Field(0.3, ge=0, le=1)
    """How much of the way to the best-matching wall is gone in each frame. The rest trusts the flow."""
