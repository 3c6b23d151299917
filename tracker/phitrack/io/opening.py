"""From a path to the source that reads it."""

from pathlib import Path

from phitrack.errors import InputError
from phitrack.io.folders import list_frames, list_images, split_sequence
from phitrack.io.images import IMAGE_SUFFIXES, TIFF_SUFFIXES, open_image
from phitrack.io.medical import is_medical, open_loop
from phitrack.io.medical.reading import is_nifti
from phitrack.io.sequences import Animation, ImageSequence
from phitrack.io.source import ArraySource, Source


def open_source(path: str | Path, fps: float | None = None) -> Source:
    """Open the video, folder of frames, image, TIFF stack, or DICOM or NIfTI loop at `path`.

    `fps` gives the rate of a source that has none, and replaces the timing of one that has.
    """
    path = Path(path)
    if fps is not None and not 1e-6 <= fps <= 1e7:
        raise InputError(f"a frame rate must be between 0.000001 and 10000000, not {fps:g}")
    if path.is_dir():
        return _open_folder(path, fps)
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    suffix = path.suffix.lower()
    if is_medical(path):
        return _open_medical(path, fps)
    if suffix in TIFF_SUFFIXES:
        from phitrack.io.tiff import TiffSource

        return TiffSource(path, fps)
    if suffix in IMAGE_SUFFIXES - {".gif"}:
        with open_image(path) as image:
            animation = image.format if getattr(image, "is_animated", False) else None
        if animation != "PNG":  # Pillow cannot rewind an animated PNG, and FFmpeg cannot read an animated WebP.
            return Animation(path, fps) if animation in ("WEBP", "AVIF") else ImageSequence(path, [path], fps)
    from phitrack.io.video import VideoSource

    return VideoSource(path, fps)


def source_files(path: Path) -> list[Path]:
    """The files that the frames of the source `path` are read from."""
    if not path.is_dir():
        return [path]
    if _is_scanner_export(path, images := list_frames(path)):
        return sorted(file for file in path.rglob("*") if file.is_file() and is_medical(file) and not is_nifti(file))
    return split_sequence(images)[0] if images else []


def _is_scanner_export(folder: Path, images: list[Path]) -> bool:
    """It may hold a preview or two."""
    return 2 * len(images) <= sum(1 for _ in folder.iterdir()) and is_medical(folder)


def _open_folder(folder: Path, fps: float | None) -> Source:
    images, entries = list_frames(folder), sorted(folder.iterdir())
    if _is_scanner_export(folder, images):
        return _open_medical(folder, fps)
    if images:
        return ImageSequence(folder, images, fps)
    inner = next((path for path in entries if path.is_dir() and list_images(path)), None)
    raise InputError(f"{folder}: the folder holds no images" + (f"; did you mean {inner}?" if inner else ""))


def _open_medical(path: Path, fps: float | None) -> Source:
    loop = open_loop(path)
    return ArraySource(loop.images, fps or loop.fps, None if fps else loop.times, path)
