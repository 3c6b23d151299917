"""Settings of the segmentation network."""

from pydantic import Field

from phitrack.settings.section import Section


class NetworkSettings(Section):
    """SAM 2.1 tiny, whose log-odds are a data term."""

    enabled: bool = True
    """Use the network. When off, nothing is downloaded."""
    required: bool = False
    """Refuse to run where the weights cannot be had, rather than go on without the network."""
    weights: str = ""
    """A folder that holds the model.safetensors of facebook/sam2.1-hiera-tiny. Empty: download it on first use."""
    size: int = Field(default=384, ge=128, le=1024, multiple_of=64)
    """The network sees its window as size × size pixels."""
    margin: float = Field(default=0.35, ge=0.05, le=2)
    """The room round the object in that window, as a share of its size."""
    weight: float = Field(default=4.0, ge=0, le=100)
    """The weight of its log-odds."""
    interval: int = Field(default=6, ge=1, le=60)
    """The most frames from one look to the next."""
    shortest: int = Field(default=3, ge=1, le=60)
    """The frames between looks while the tracker doubts, the shape changes fast or another object is near."""
    sharing: float = Field(default=1.3, ge=1, le=20)
    """Objects share one encoding if the box round them is at most this many times as large as each of them."""
    memories: int = Field(default=2, ge=1, le=6)
    """How many of its recent looks it remembers, beside the keyframes."""
