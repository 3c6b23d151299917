"""Full-frame mattes for compositing, as a PNG sequence or as one video."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from phitrack.export.alpha import matte
from phitrack.io.exchange.records import Annotations, Page
from phitrack.pipeline.overlap import WriteBehind
from phitrack.pipeline.writer import pixel_aspect_of

_BT709 = 1  # FFmpeg's number for the matrix, the primaries and the transfer of HD video.
_TICKS = 60_000  # To a second, roughly: a whole number of them makes a frame.


def write_pictures(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder` as `CLIP_00000.png`, ..., in RGBA with straight alpha."""

    def save(frame: int, pixels: np.ndarray) -> None:
        encoded = cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA))[1]
        (folder / f"{annotations.name}_{frame:05}.png").write_bytes(encoded.tobytes())

    with closing(WriteBehind(2)) as queue:
        for frame, pixels in _mattes(pages):
            queue.submit(partial(save, frame, pixels))


def write_video(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder` as `CLIP.mov`, in ProRes 4444 with straight alpha."""
    assert annotations.source is not None
    rate = Fraction(min(max(annotations.source.fps, 1), 1000)).limit_denominator(1001)
    tick = Fraction(1, rate.numerator * max(_TICKS // rate.numerator, 1))
    origin, last = annotations.time(annotations.frames[0]), -1
    with av.open(f"file:{folder.absolute() / annotations.name}.mov", "w", "mov") as container:
        # A fixed quantiser spares the encoder its search for a bit rate.
        options = {"profile": "4444", "vendor": "apl0", "flags": "+qscale", "global_quality": "472"}
        stream = container.add_stream("prores_ks", rate, options, time_base=tick)
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width = annotations.shape
        codec.pix_fmt, codec.time_base = "yuva444p10le", tick
        codec.sample_aspect_ratio = pixel_aspect_of(annotations.source)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709

        def mux(picture: av.VideoFrame | None) -> None:
            for packet in stream.encode(picture):
                packet.duration = round(1 / rate / tick)
                container.mux(packet)

        def add(pixels: np.ndarray, stamp: int) -> None:
            picture = av.VideoFrame.from_numpy_buffer(pixels, "rgba")
            picture = picture.reformat(format=codec.pix_fmt, dst_colorspace="ITU709", dst_color_range="MPEG")
            picture.pts, picture.time_base = stamp, tick
            picture.colorspace = _BT709
            with suppress(AttributeError):  # With PyAV 15, only the stream has these tags.
                picture.color_primaries = picture.color_trc = _BT709
            mux(picture)

        with closing(WriteBehind(2)) as queue:
            for frame, pixels in _mattes(pages):
                last = max(round((annotations.time(frame) - origin) / tick), last + 1)
                queue.submit(partial(add, pixels, last))
        mux(None)


def _mattes(pages: Iterable[Page]) -> Iterator[tuple[int, np.ndarray]]:
    for page in pages:
        assert page.image is not None
        yield page.frame, matte(page.image, [each.mask for each in page.instances])
