"""Settings of the papers' further data terms, which a weight of 0 switches off, and of `segment`."""

from typing import Literal

from pydantic import Field

from phitrack.settings.section import Section


class EdgeSettings(Section):
    """The geodesic active contour term."""

    weight: float = Field(default=1.0, ge=0, le=1000)
    """How strongly image edges lower g, the cost of a unit of contour. 0 gives plain length."""
    sigma: float = Field(default=0.0, ge=0, le=20)
    """The smoothing of the image before its gradient is taken."""
    balloon: float = Field(default=0.0, ge=-100, le=100)
    """A force, times g, that inflates the contour, or deflates it if negative."""


class ChanVeseSettings(Section):
    """The Chan-Vese region term."""

    weight: float = Field(default=0.0, ge=0, le=100)
    """β: the force on a pixel that has exactly the object's mean colour."""
    inside: float = Field(default=1.0, ge=0, le=100)
    """λ₁, the weight of (I − c₁)²."""
    outside: float = Field(default=1.0, ge=0, le=100)
    """λ₂, the weight of (I − c₂)²."""


class TextureSettings(Section):
    """The texture term."""

    weight: float = Field(default=0.0, ge=0, le=100)
    """The weight of the four features' densities."""
    time: float = Field(default=50.0, ge=0, le=10_000)
    """How long the features diffuse. Coarser textures need longer."""


class SegmentSettings(Section):
    """Finding the object from a box or clicks, in a still image or at the start of a track."""

    start: Literal["search", "box"] = "search"
    """Start from what a search of the box finds or, as in the papers, from the box itself or the mean shape in it."""
    weight: float = Field(default=1.0, ge=0, le=100)
    """The weight of the search's estimate, as a further data term."""
    size: int = Field(default=220, ge=24, le=2048)
    """The contour is solved on about size × size pixels."""
    network_size: int = Field(default=512, ge=128, le=1024, multiple_of=64)
    """The network sees the part of a still image round the object as this many pixels a side."""
    chroma: float = Field(default=2.0, ge=0, le=100)
    """How much more hue counts than lightness in the search. Shading changes lightness far more."""
    attached: bool = False
    """The object may go on beyond one side of the box, as a hand does into its arm."""
    motion: bool = True
    """In video, take what moves in its own way for the object. Off where its shadow moves with it."""
