"""Each object cut out of each frame, as a PNG with alpha."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from phitrack.io.exchange import table
from phitrack.io.exchange.records import Annotations, Page


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`. A cut-out fills its object's box, which a table gives."""
    for page in table.recorded(annotations, pages, folder):
        assert page.image is not None
        for instance in page.instances:
            picture = page.image[instance.mask.slices]
            colour = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGRA if picture.ndim == 2 else cv2.COLOR_RGB2BGRA)
            # The surroundings are blanked, not merely transparent: nothing but the object leaves in the file.
            cutout = cv2.copyTo(colour, instance.mask.pixels.view(np.uint8))
            path = folder / str(instance.id) / f"{page.frame:05}.png"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(cv2.imencode(".png", cutout)[1].tobytes())
