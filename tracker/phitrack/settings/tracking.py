"""Settings of the frame loop and the solver. Lengths are in pixels of the window's grid, and forces in log-odds."""

from typing import Literal

from pydantic import Field

from phitrack.settings.section import Section


class WindowSettings(Section):
    """The grid on which each frame is solved."""

    size: int = Field(180, ge=24, le=1024)
    """The window holds about size × size pixels, whatever the size of the frame or the object."""
    margin: float = Field(0.3, ge=0.05, le=2)
    """The room round the object, as a share of its mean side."""
    finest: float = Field(0.5, ge=0.25, le=8)
    """The smallest grid step, in image pixels. Below 1, small objects are enlarged."""
    refine: bool = True
    """Place the edge again on a grid twice as fine, where the image has the pixels for it."""
    denoise: bool = True
    """Estimate each frame's noise, and repair impulses or smooth grain if it has them."""


class SolverSettings(Section):
    """The minimisation of one frame's energy."""

    iterations: int = Field(3, ge=1, le=1000)
    """The most steps of φ in a frame; with a model, each is followed by an update of the pose and λ."""
    length: float = Field(1.5, ge=0, le=1000)
    """The weight of the contour's geodesic length."""
    step: float = Field(200.0, gt=0, le=1000)
    """The time step: a force of one moves the contour by this many pixels, up to the band's width."""
    band: float = Field(40.0, ge=1, le=1024)
    """The half-width of the narrow band in which φ may change in one step."""
    regularity: float = Field(0.0, ge=0, le=100)
    """μ of the distance-regularising term. Above 0 it replaces reinitialisation between steps."""


class PriorSettings(Section):
    """The shape term."""

    enabled: bool = True
    """Let the prior act on the contour. When off, the pose and λ are still measured."""
    weight: float = Field(0.25, ge=0, le=100)
    """The force towards the model's instance, per pixel of distance from it: b/(1 − b)."""
    recent: float = Field(0.0, ge=0, le=100)
    """The force towards the object's own last shape, carried into this frame, per pixel of distance from it."""
    template: float = Field(5.0, ge=0, le=100)
    """The force towards the keyframe's outline, bent onto this frame, where the object still looks as it did."""
    leash: float = Field(0.05, ge=0, le=100)
    """The force against spreading far from that shape, per pixel of distance beyond four."""
    norm: Literal["square", "huber", "tukey"] = "huber"
    """ρ, in the updates of φ and of the pose. `tukey` redescends: it gives up on what is far from the model."""
    support: Literal["band", "interior"] = "band"
    """Where shapes are compared: near the contour (Rousson et al.) or over the interior (Zhao et al.)."""
    adaptive: bool = True
    """Weigh the prior by the local evidence, and complete what is hidden. When off, its weight is fixed."""
    mask: Literal["auto", "whole", "visible"] = "auto"
    """Whether masks include hidden parts. `auto` is whole with a given model and visible without."""


class MotionSettings(Section):
    """The warm start."""

    kalman: bool = True
    """Predict the pose with a constant-velocity Kalman filter."""
    flow: bool = True
    """Carry φ along optical flow."""
    exposure: bool = True
    """Undo changes of exposure, which are measured along the flow."""
    detail: int = Field(1, ge=0, le=3)
    """Flow is measured on the window halved this many times."""
    patch: int = Field(8, ge=4, le=32)
    """The side of the patches that flow matches, at that scale."""
    smoothing: int = Field(0, ge=0, le=50)
    """Iterations of variational smoothing of the flow."""


class RegionSettings(Section):
    """The geodesic active region term. A weight of 0 switches its part off."""

    density: Literal["histogram", "gaussian"] = "histogram"
    """The densities of colour over the whole object and its surroundings."""
    weight: float = Field(0.7, ge=0, le=100)
    """The weight of those densities."""
    local: float = Field(0.65, ge=0, le=100)
    """The weight of the densities of the pixels near each point in the last frame."""
    motion: float = Field(0.55, ge=0, le=100)
    """The weight of the densities of change: what the camera's motion does not explain."""
    rate: float = Field(0.1, ge=0, le=1)
    """How much of a density each frame replaces."""
    anchor: float = Field(0.9, ge=0, le=1)
    """The share of a density that stays with the keyframes."""


class LossSettings(Section):
    """Losing and finding."""

    enabled: bool = True
    """Report an object that cannot be seen as lost, and search for it. Off for what never leaves, such as a heart."""
