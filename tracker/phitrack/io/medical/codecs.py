"""A pydicom decoder plug-in for the lossless JPEGs in which archives export MR, and which Pillow cannot read."""

from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

SYNTAXES = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless)


def register() -> None:
    """Add this plug-in for each syntax that pydicom cannot decode yet."""
    for decoder in map(get_decoder, SYNTAXES):
        if not decoder.is_available:
            decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))


def is_available(syntax: str) -> bool:
    """Whether the plug-in decodes `syntax`; pydicom asks this."""
    return syntax in SYNTAXES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    """The pixels of the compressed frame `source`, whose layout is told to pydicom's `runner`."""
    import imagecodecs

    decode = (
        imagecodecs.jpegls_decode if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes else imagecodecs.ljpeg_decode
    )
    pixels = decode(source)
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    runner.set_option("planar_configuration", 0)
    return pixels.tobytes()
