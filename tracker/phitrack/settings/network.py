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
