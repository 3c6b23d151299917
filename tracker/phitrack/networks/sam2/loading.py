"""One network for each process, or one explanation of why there is none."""

import logging
import threading
from functools import cache

from phitrack.networks.runtime import gpu_providers
from phitrack.networks.sam2.network import Sam2
from phitrack.networks.weights import PublishedWeights, WeightsUnavailable, find_weights
from phitrack.settings.network import NetworkSettings

SAM2_TINY = PublishedWeights(
    "facebook/sam2.1-hiera-tiny",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
    sha256="48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
)
_lock = threading.Lock()


def load_sam2(folder: str = "") -> Sam2:
    """The network with the weights in a folder, or with downloaded ones. A failure is not tried again."""
    with _lock:
        loaded = _load(folder)
    if isinstance(loaded, str):
        raise WeightsUnavailable(loaded)
    return loaded


def sam2_for(settings: NetworkSettings) -> Sam2 | None:
    """The network that the settings ask for. None if it is off, or if it cannot be had and is not required."""
    if not settings.enabled:
        return None
    try:
        return load_sam2(settings.weights)
    except WeightsUnavailable as error:
        if settings.required:
            raise
        with _lock:
            _warn_once(str(error))
        return None


@cache
def _load(folder: str) -> Sam2 | str:
    try:
        # The 8-bit operators run only on the CPU.
        return Sam2(find_weights(SAM2_TINY, folder), quantised=not gpu_providers())
    except WeightsUnavailable as error:
        return str(error)


@cache
def _warn_once(cause: str) -> None:
    logging.getLogger("phitrack").warning(f"Going on without the network: {cause}")
