"""Which files of a folder count, and in what order."""

import hashlib
import re
from collections import Counter, defaultdict
from pathlib import Path

from natsort import natsorted, ns

from phitrack.errors import InputError
from phitrack.io.images import IMAGE_SUFFIXES

RECORD, MASKS = "run.json", "masks"  # What marks a folder as a run's, and where its masks are.
PLOT = "shape.png"
EXPORT_LIST = ".phitrack-export"
_PICTURES = {RECORD: (PLOT,), "segment.json": ("mask.png", "overlay.png", "evolution.png")}  # Of results, by record.
_SAME_FORMAT = {".jpeg": ".jpg", ".tiff": ".tif"}


def is_run(folder: Path) -> bool:
    """Whether `folder` holds a run."""
    return (folder / RECORD).is_file()


def masks_folder(folder: Path) -> Path:
    """The masks' folder if `folder` is a run's, and otherwise itself."""
    return folder / MASKS if is_run(folder) and (folder / MASKS).is_dir() else folder


def list_images(folder: Path) -> list[Path]:
    """A folder's images, `frame_2` before `frame_10`. Hidden files, such as macOS's `._frame_2.png`, are not."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'this is a file, not a folder' if folder.exists() else 'no such folder'}")
    paths = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    images = sorted(path for path in paths if not path.name.startswith(".") and not path.is_dir())
    return natsorted(images, key=lambda path: path.stem, alg=ns.IGNORECASE)


def list_frames(folder: Path) -> list[Path]:
    """A folder's images, without those among results that were written beside them."""
    results = {name for record, names in _PICTURES.items() if (folder / record).is_file() for name in names}
    return [path for path in list_images(folder) if path.name not in results]


def split_sequence(images: list[Path]) -> tuple[list[Path], list[Path]]:
    """The images that are named as one numbered sequence, and the strays: a mask, a thumbnail, a copy."""
    patterns = {path: re.sub(r"\d+", "#", path.stem.casefold()) for path in images}
    stems = Counter(path.stem.casefold() for path in images)
    doubled = {patterns[path] for path in images if stems[path.stem.casefold()] > 1}
    groups = defaultdict(list)
    for path, pattern in patterns.items():
        # Frames may change their file type on the way. Two files of one name are a frame and something else.
        suffix = path.suffix.lower() if pattern in doubled else ""
        groups[pattern, _SAME_FORMAT.get(suffix, suffix)].append(path)
    largest, *others = sorted(groups.values(), key=len, reverse=True)
    if len(largest) == 1 or 4 * len(largest) < len(images):  # The names follow no pattern.
        return images, []
    if others and len(others[0]) > max(1, len(largest) // 2):
        raise InputError(
            f"{largest[0].parent}: there are two sequences, like {largest[0].name} and like {others[0][0].name}; "
            "keep each in a folder of its own"
        )
    return largest, [path for group in others for path in group]


def frame_numbers(paths: list[Path]) -> dict[int, Path]:
    """`paths` by the frame number in their names: the last number that varies, as in `cam2_0017_obj1.png`."""
    # A file manager's " (1)" or " copy 2" marks a second file for the same frame, not another frame.
    stems = {path: re.sub(r"(?i)(\d.*?)( ?\(\d+\)|[ -]+copy.*)$", r"\1", path.stem) for path in paths}
    numbers = {path: found for path, stem in stems.items() if (found := [int(n) for n in re.findall(r"\d+", stem)])}
    places = range(-1, -1 - min(map(len, numbers.values()), default=0), -1)
    varying = [place for place in places if len({found[place] for found in numbers.values()}) > 1]
    files: dict[int, Path] = {}
    for path, found in numbers.items():
        number = found[varying[0] if varying else -1]
        if files.setdefault(number, path) != path:
            raise InputError(f"{path.parent}: both {files[number].name} and {path.name} are named for frame {number}")
    return dict(sorted(files.items()))


def file_digest(path: Path) -> bytes:
    """The SHA-256 of the file `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def some_names(paths: list[Path]) -> str:
    """The names of the first few `paths`, for a message."""
    return ", ".join(path.name for path in paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
