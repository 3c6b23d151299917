"""The sizes beyond which input is refused. Each is checked from a header or a count, before the work starts."""

from phitrack.errors import InputError

MAX_FRAME_SIDE = 16_384
MAX_FRAME_PIXELS = 8192 * 8192
MAX_OBJECTS = 254  # A mask holds one byte per pixel: 0 is the background and 255 is DAVIS's void.
MAX_TRAINING_MASKS = 20_000  # Building a model holds about 200 kB for each.
MAX_TABLE_BYTES = 64 * 2**20


def check_frame_size(name: object, height: int, width: int) -> None:
    """Refuse the input `name` if `height` × `width` pixels are too many."""
    if max(height, width) > MAX_FRAME_SIDE or height * width > MAX_FRAME_PIXELS:
        raise InputError(
            f"{name}: {width}x{height} pixels is past the limit of {MAX_FRAME_SIDE} a side "
            f"and {MAX_FRAME_PIXELS // 10**6} million in all"
        )
