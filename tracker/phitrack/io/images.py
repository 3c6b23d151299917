"""Single images, upright and at their own depth."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from phitrack.depth import intensity_window, to_uint8
from phitrack.errors import InputError
from phitrack.limits import MAX_FRAME_PIXELS, check_frame_size

TIFF_SUFFIXES = {".tif", ".tiff"}
HEIF_SUFFIXES = {".heic", ".heif"}
IMAGE_SUFFIXES = {
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".webp", ".avif", ".jp2", ".tga"),
    *(".pbm", ".pgm", ".ppm", ".pnm"),
    *TIFF_SUFFIXES,
    *HEIF_SUFFIXES,
}


def read_image(path: str | Path) -> np.ndarray:
    """The image at `path` as a viewer shows it: uint8, RGB or grey."""
    pixels = read_pixels(Path(path))
    return pixels if pixels.dtype == np.uint8 else to_uint8(pixels, intensity_window([pixels]))


def read_pixels(path: Path) -> np.ndarray:
    """The image at `path`, upright, RGB or grey, at the depth that it is stored in."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        from phitrack.io.tiff import TiffSource

        with TiffSource(path) as stack:
            return stack.raw(0)
    with open_image(path) as image:
        if image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B"):  # type: ignore[attr-defined]
            from imagecodecs import png_decode  # Pillow drops the low bytes of 16-bit colour.

            return np.ascontiguousarray(png_decode(path.read_bytes())[..., :3])
        ImageOps.exif_transpose(image, in_place=True)
        return visible_pixels(image)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open the image at `path` without decoding it. A failure to decode it in the block becomes an `InputError`."""
    if not path.is_file():
        raise InputError(f"{path}: {'this is a folder, not an image' if path.is_dir() else 'no such file'}")
    if path.suffix.lower() in HEIF_SUFFIXES:
        from pillow_heif import register_heif_opener

        register_heif_opener()
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path)
        with image:
            check_frame_size(path, image.height, image.width)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the image is past the limit of {MAX_FRAME_PIXELS // 10**6} million pixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not an image, or a damaged one") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: the image cannot be read: {error}") from None


def is_deep(image: Image.Image) -> bool:
    """Whether `image` has more than 8 bits a pixel in one channel."""
    return image.mode.startswith(("I", "F"))


def visible_pixels(image: Image.Image) -> np.ndarray:
    """`image` as RGB or grey. Transparent parts become mid-grey, against which both black and white objects show."""
    if is_deep(image):
        return np.array(image)
    if image.has_transparency_data and (image.mode != "RGBA" or image.getchannel("A").getextrema()[0] != 255):
        image = Image.alpha_composite(Image.new("RGBA", image.size, "gray"), image.convert("RGBA"))
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))
