"""Settings of the region term on pretrained features."""

from pydantic import Field

from phitrack.settings.section import Section


class FeatureSettings(Section):
    """The region term on pretrained image features, which the `accurate` preset switches on."""

    weight: float = Field(0.0, ge=0, le=100)
    """The force on a pixel that the classifier is sure of. At 0 the term is off, and nothing is downloaded."""
    weights: str = ""
    """A folder with dinov2-small/ and resnet18.a1_in1k/, each holding model.safetensors. Empty: download them."""
    patches: int = Field(14, ge=0, le=48)
    """DINOv2 sees the window as about this many patches a side. 0 leaves it out."""
    pixels: int = Field(256, ge=64, le=1024)
    """ResNet sees the window as about this many pixels a side."""
