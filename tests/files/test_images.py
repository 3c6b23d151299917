from contextlib import suppress

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from files.media import SHAPE, number_in, numbered, save
from phitrack.errors import InputError
from phitrack.io import open_source, read_image


def numbers(path):
    with open_source(path) as source:
        return [number_in(frame.image) for frame in source]


def deep(number):
    """Twelve-bit data whose whole contrast is below one step of its high byte."""
    return 2050 + numbered(number)[..., 0].astype(np.uint16) // 2


def test_a_folder_is_read_in_natural_order_among_other_files(tmp_path):
    folder = tmp_path / "Übung 1 – 試合"
    for number in range(1, 13):
        save(
            folder / f"{'Frame' if number % 3 else 'frame'}_{number}.{'JPG' if number % 2 else 'jpeg'}",
            numbered(number),
        )
    for name in ("._Frame_1.JPG", ".DS_Store", "Thumbs.db", "notes.txt", "Frame_1.json"):
        (folder / name).write_bytes(b"\0\5\26\7")
    save(folder / "mask.png", numbered(99))
    save(folder / "Frame_2 - Copy.jpeg", numbered(2))
    (folder / "old.png").mkdir()
    assert numbers(folder) == list(range(1, 13))
    source = open_source(folder, fps=8)
    assert source[4].time == 0.5
    assert "left out Frame_2 - Copy.jpeg, mask.png" in source.notes[0]


def test_frames_mixed_with_their_masks_are_ambiguous(tmp_path):
    for number in range(4):
        save(tmp_path / f"{number}.jpg", numbered(number))
        save(tmp_path / f"{number}.png", numbered(number))
    with pytest.raises(InputError, match="two sequences"):
        open_source(tmp_path)


def test_a_frame_of_another_size_is_named(tmp_path):
    save(tmp_path / "0.png", numbered(0))
    save(tmp_path / "1.png", numbered(1)[..., 0])
    save(tmp_path / "2.png", numbered(2, (32, 96)))
    source = open_source(tmp_path)
    assert source[1].image.shape == (*SHAPE, 3)
    with pytest.raises(InputError, match=r"2\.png: this frame is 96x32"):
        source[2]


def test_a_grey_first_frame_does_not_take_the_colour_from_the_rest(tmp_path):
    save(tmp_path / "0.png", np.zeros(SHAPE, np.uint8))
    save(tmp_path / "1.png", red := np.full((*SHAPE, 3), (200, 0, 0), np.uint8))
    assert np.array_equal([frame.image for frame in open_source(tmp_path)], [red * 0, red])


def test_a_folder_that_ends_in_half_a_file_gives_the_rest(tmp_path):
    for number in range(3):
        last = save(tmp_path / f"{number}.png", numbered(number))
    last.write_bytes(last.read_bytes()[:80])
    assert numbers(tmp_path) == [0, 1]


def test_a_folder_without_frames_points_to_one_with_them(tmp_path):
    save(tmp_path / "frames/0.png", numbered(0))
    with pytest.raises(InputError, match=r"holds no images; did you mean .*frames"):
        open_source(tmp_path)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_deep_frames_share_one_window_that_a_hot_pixel_does_not_widen(tmp_path, suffix):
    for number in range(4):
        pixels = deep(number) + np.uint16(40 * (number == 3))
        pixels[20, 90] = 65535
        save(tmp_path / f"{number}.{suffix}", pixels)
    source = open_source(tmp_path)
    assert source.window == (2050, 2050 + 127 + 40)
    assert [int(source[number].image[20, 60]) for number in (0, 3)] == [0, round(40 * 255 / 167)]
    assert source.raw(0)[0, 0] == 2050 + 127


def test_deep_colour_png_keeps_its_low_bits(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([np.full(SHAPE, 2050, np.uint16)] * 2 + [deep(9)]))
    image = read_image(tmp_path / "a.png")
    assert number_in(image) == 9
    assert not image[..., 2].any()


STACK = np.array([deep(number) for number in range(6)])
COLOUR = np.array([numbered(number) for number in range(6)])
STACKS = {
    "pages": (STACK, {"metadata": None}),
    "lzw": (STACK, {"compression": "lzw"}),
    "big endian": (STACK, {"byteorder": ">", "bigtiff": True}),
    "signed": (STACK.astype(np.int16) - 2100, {}),
    "float": (np.where(np.arange(96) == 0, np.nan, STACK / 1e5).astype(np.float32), {}),
    "white is zero": (~STACK, {"photometric": "miniswhite"}),
    "one bit": (STACK > 2100, {"photometric": "minisblack"}),
    "colour": (COLOUR, {"photometric": "rgb"}),
    "planar": (COLOUR.transpose(0, 3, 1, 2), {"photometric": "rgb", "planarconfig": "separate"}),
    "channels": (np.stack([STACK, STACK], 1), {"imagej": True, "metadata": {"axes": "TCYX"}}),
    "one header": (STACK, {"imagej": True, "truncate": True, "byteorder": ">"}),
    "ome": (STACK, {"ome": True, "metadata": {"axes": "TYX"}}),
}


@pytest.mark.parametrize("kind", STACKS)
def test_tiff_stacks(tmp_path, kind):
    tifffile.imwrite(tmp_path / "stack.tif", STACKS[kind][0], **STACKS[kind][1])
    assert numbers(tmp_path / "stack.tif") == list(range(6))


def test_a_stack_written_page_by_page_and_cut_short(tmp_path):
    path = tmp_path / "stack.tif"
    for page in STACK:
        tifffile.imwrite(path, page, append=True)
    assert numbers(path) == list(range(6))
    path.write_bytes(path.read_bytes()[:-9000])
    assert numbers(path) == list(range(5))
    assert "breaks off after frame 4" in open_source(path).notes[0]


def test_a_stack_written_at_once_and_cut_short(tmp_path):
    tifffile.imwrite(path := tmp_path / "stack.tif", STACK)
    path.write_bytes(path.read_bytes()[:-20000])
    assert "breaks off" in open_source(path).notes[0]
    assert numbers(path) == list(range(4))


def test_a_cut_imagej_stack_gives_its_frames_at_its_interval(tmp_path):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, STACK, imagej=True, metadata={"axes": "TYX", "finterval": 0.5})
    assert open_source(path)[3].time == 1.5
    path.write_bytes(path.read_bytes()[:-20000])
    assert numbers(path) == list(range(4))
    assert "breaks off after frame 3" in open_source(path).notes[0]


def test_a_stack_over_depth_and_time_is_ambiguous(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([STACK] * 2), imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(InputError, match="axes TZYX"):
        open_source(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize(("tag", "stored"), [(3, 2), (6, 1), (8, 3)])
def test_the_orientation_tag_is_applied(tmp_path, suffix, tag, stored):
    exif = Image.Exif()
    exif[274] = tag
    image = read_image(save(tmp_path / f"a.{suffix}", np.rot90(numbered(77), stored), exif=exif))
    assert (image.shape[:2], number_in(image)) == (SHAPE, 77)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        ("jpg", "CMYK"),
        ("tif", "CMYK"),
        ("png", "P"),
        ("tif", "P"),
        ("png", "RGBA"),
        ("png", "LA"),
        ("bmp", "RGB"),
        ("avif", "RGB"),
    ],
)
def test_every_kind_of_image_becomes_rgb_or_grey(tmp_path, suffix, mode):
    image = read_image(save(tmp_path / f"a.{suffix}", Image.fromarray(numbered(77)).convert(mode)))
    assert (image.dtype, image.shape[2:] in [(), (3,)], number_in(image)) == (np.uint8, True, 77)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_damaged_image_is_read_or_gets_one_line(tmp_path, suffix):
    path, rng = save(tmp_path / f"a.{suffix}", numbered(77)), np.random.default_rng(0)
    whole = path.read_bytes()
    for place in rng.integers(0, len(whole), 150):
        path.write_bytes(whole[:place] + rng.bytes(1) + whole[place + 1 :] if place % 3 else whole[:place])
        with suppress(InputError):
            assert read_image(path).dtype == np.uint8


def test_an_orientation_among_a_pngs_texts_is_applied(tmp_path):
    texts = PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", '<rdf:Description tiff:Orientation="6"/>')
    assert number_in(read_image(save(tmp_path / "a.png", np.rot90(numbered(77)), pnginfo=texts))) == 77


def test_a_phones_heic(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(numbered(77))).save(tmp_path / "IMG_1.HEIC")
    assert number_in(read_image(tmp_path / "IMG_1.HEIC")) == 77


@pytest.mark.parametrize("size", [(17000, 2), (9000, 9000), (60000, 60000)])
def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path, size):
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255\n" % size)
    with pytest.raises(InputError, match="past the limit"):
        read_image(tmp_path / "a.pgm")
