"""Small generated files, in which each frame shows its own number."""

from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image

SHAPE = (64, 96)


def numbered(number, shape=SHAPE):
    """Eight stripes hold the number's bits, and a block marks the top left corner."""
    image = np.zeros((*shape, 3), np.uint8)
    image[shape[0] // 2 :] = 220 * (number >> np.arange(shape[1]) * 8 // shape[1] & 1)[:, None]
    image[:12, :12] = 255
    image[16:28, 2 * number % 80 :][:, :12] = 150
    return image


def number_in(image):
    row = np.atleast_3d(image)[-8, :, 0]
    return sum(int(row[(2 * bit + 1) * len(row) // 16] > 110) << bit for bit in range(8))


def write_video(path, images, codec="libx264", pixels="yuv420p", times=None, options=(), muxing=(), **extra):
    """`sound` names an audio codec, and `turn` holds the arguments of the rotation tag."""
    with av.open(str(path), "w", container_options=dict(muxing)) as file:
        stream = file.add_stream(codec, 25, {"g": "8", **dict(options)})
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = pixels
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if "turn" in extra:
            stream.set_display_rotation(*extra["turn"])
        audio = file.add_stream(extra["sound"], 48000, layout="mono") if "sound" in extra else None
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24" if image.ndim == 3 else pixels)
            frame.time_base = Fraction(1, 25 if times is None else 1000)
            frame.pts = index if times is None else round(times[index] * 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        if audio:
            _add_beep(file, audio, len(images) / 25)
    return path


def _add_beep(file, audio, seconds):
    """Silence, with a tone from 0.6 s to 0.8 s."""
    clock = np.arange(round(48000 * seconds)) / 48000
    wave = 0.5 * np.sin(2 * np.pi * 880 * clock) * ((clock > 0.6) & (clock < 0.8))
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
    frame.rate, frame.pts, frame.time_base = 48000, 0, Fraction(1, 48000)
    file.mux(audio.encode(frame))
    file.mux(audio.encode())


def beep_time(path):
    with av.open(str(path)) as file:
        for frame in file.decode(audio=0):
            if (loud := np.abs(frame.to_ndarray()[0]) > 0.1).any():
                return frame.time + loud.argmax() / frame.rate
    return None


def discs(count, shape=SHAPE, labels=(1,)):
    """Frames and true labels of bright discs that drift to and fro over a textured ground."""
    rng = np.random.default_rng(0)
    ground = cv2.GaussianBlur(rng.integers(20, 110, (*shape, 3), np.uint8), (0, 0), 1)
    images, truth = [], []
    for index in range(count):
        image, mask = ground.copy(), np.zeros(shape, np.uint8)
        for place, label in enumerate(labels):
            centre = (round(48 + 22 * np.sin(index / 14) * (-1) ** place), 16 + 31 * place)
            axes = (12 + round(2 * np.sin(index / 3)), 10)
            cv2.ellipse(mask, centre, axes, 0, 0, 360, label, -1)
            image[mask == label] = ((240, 200, 40), (60, 160, 250))[place]
        images.append(image)
        truth.append(mask)
    return images, truth


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def save_job(folder, images, mask, suffix=".png"):
    for frame, image in enumerate(images):
        save(folder / f"frames/{frame:05}{suffix}", image)
    save(folder / "first.png", mask)
    return folder


def contents(folder, pattern="**/*"):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob(pattern) if path.is_file()}
