"""What the heart network learns from: Sunnybrook's images, generated slices, and a lab's own labelled studies."""

from pathlib import Path

import numpy as np
from PIL import Image

from phitrack.cardiac.training.augmentation import Example
from phitrack.errors import InputError
from phitrack.migration import Format
from phitrack.scenes import heart_slices
from phitrack.scenes.heart import Heart

SUNNYBROOK_LABELS = Path(__file__).with_name("sunnybrook_labels.npz")
LABELS_FORMAT = Format[dict[str, np.ndarray]]("set of labels")
SUNNYBROOK_PIXEL_MM = 1.35
PHANTOM_SHARE = 0.02


def sunnybrook_labels() -> dict[str, np.ndarray]:
    """Each image's name, the classes `allowed` at its pixels, and its ventricle's centre.

    The images and the cavities are from the Sunnybrook Cardiac Data (CC0): Radau et al., "Evaluation Framework for
    Algorithms Segmenting Short Axis Cardiac MRI", The MIDAS Journal, 2009. The rest is model-labelled.
    """
    with np.load(SUNNYBROOK_LABELS) as file:
        return LABELS_FORMAT.upgrade(dict(file), int(file["format_version"]), SUNNYBROOK_LABELS)


def sunnybrook_examples(folder: Path) -> list[Example]:
    """From `lv_images/NAME.png` and `sunnybrook/PATIENT/dicom/NUMBER.dcm` in `folder`."""
    import pydicom

    labels, examples = sunnybrook_labels(), []
    for name, allowed, centre in zip(labels["names"], labels["allowed"], labels["centres"], strict=True):
        patient, _, number = name.rpartition("/")
        path = folder / (f"sunnybrook/{patient}/dicom/{number}.dcm" if patient else f"lv_images/{name}.png")
        if not path.is_file():
            raise InputError(f"{path}: this image of the Sunnybrook data is missing")
        image = pydicom.dcmread(path).pixel_array if patient else np.array(Image.open(path).convert("L"))
        examples.append(Example(image, allowed, SUNNYBROOK_PIXEL_MM, centre))
    return examples


def generated(rng: np.random.Generator) -> Example:
    """A slice drawn with `rng`, or now and then one of the plain phantom that the demo shows."""
    if rng.random() > PHANTOM_SHARE:
        image, labels = heart_slices.random_slice(rng)
        return Example(image.astype(np.float16), 1 << labels, heart_slices.PIXEL_MM, heart_slices.ORIGIN)
    heart = Heart(
        rng.uniform(15, 78), size=int(rng.integers(80, 129)), seed=int(rng.integers(1000)), right_narrowing=0.2
    )
    level, phase = int(rng.integers(heart.slices)), int(rng.integers(heart.phases))
    return Example(heart.image(level, phase), 1 << heart.labels(level, phase), heart.pixel_mm, np.array(heart.centre))
