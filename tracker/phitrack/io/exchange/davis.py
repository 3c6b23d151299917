"""DAVIS 2017: a palette PNG for each frame, whose indices are the objects' ids."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from phitrack.errors import InputError
from phitrack.geometry.cropped import paint, split
from phitrack.io.exchange.records import Annotations, ImportedMask, Page
from phitrack.io.mask_folders import MaskFiles
from phitrack.io.masks import write_labels


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`, with the list of sequences."""
    masks, sets = folder / "Annotations/Full-Resolution" / annotations.name, folder / "ImageSets/2017"
    masks.mkdir(parents=True)
    sets.mkdir(parents=True)
    (sets / "val.txt").write_text(f"{annotations.name}\n", encoding="utf-8")
    for page in pages:
        labels = paint(((instance.id, instance.mask) for instance in page.instances), annotations.shape)
        write_labels(masks / f"{Path(page.file).stem}.png", labels)


def sequences(folder: Path) -> list[Path]:
    """The folders of masks in a DAVIS layout; any other folder stands for itself."""
    return sorted({path.parent for path in folder.glob("Annotations/*/**/*.png")}) or [folder]


def only_sequence(folder: Path) -> Path:
    """The one folder of masks in `folder`. Several are refused."""
    first, *others = sequences(folder)
    if others:
        raise InputError(f"{folder}: it holds {1 + len(others)} sequences; name one, such as {first}")
    return first


def read(files: dict[int, Path]) -> Iterator[ImportedMask]:
    """The objects in mask `files`, which are given by frame number."""
    for frame, labels in MaskFiles(files).items():
        for label, mask in split(labels).items():
            yield ImportedMask(files[frame].name, labels.shape, mask, identity=label, frame=frame)
