import cv2
import numpy as np
import pytest
from PIL import Image

from files.media import save
from phitrack import scenes
from phitrack.errors import InputError
from phitrack.io import PALETTE, read_keyframes, read_labels, read_masks, write_labels

SHAPE = (120, 160)


def drawn():
    """Three objects: one has a hole and a thin leg, and two touch."""
    labels = np.zeros(SHAPE, np.uint8)
    cv2.circle(labels, (40, 45), 28, 1, -1)
    cv2.line(labels, (40, 60), (30, 110), 1, 3)
    cv2.circle(labels, (40, 45), 8, 0, -1)
    cv2.circle(labels, (115, 40), 22, 2, -1)
    cv2.circle(labels, (120, 75), 22, 3, -1)
    return labels


LABELS = drawn()
MASK = LABELS == 1
WHITE = MASK.astype(np.uint8) * 255
PHOTO = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)


def blurred(pixels, sigma=1.0):
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def painted(*colours, labels=LABELS):
    return np.array(colours, np.uint8)[labels]


def paletted(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.ravel(colours).tolist())
    return image


def layer(colour, alpha):
    return np.dstack([np.broadcast_to(np.array(colour, np.uint8), (*SHAPE, 3)), alpha])


EXACT = {
    "zero_one.png": MASK.astype(np.uint8),
    "white.png": WHITE,
    "one_bit.png": MASK,
    "one_bit.tif": MASK,
    "rgb.bmp": np.dstack([WHITE] * 3),
    "rgb_zero_one.png": np.dstack([WHITE // 255] * 3),
    "opaque_alpha.png": np.dstack([WHITE] * 3 + [np.full(SHAPE, 255, np.uint8)]),
    "red.png": painted((0, 0, 0), (255, 0, 0), labels=MASK * 1),
    "black_on_white.png": ~WHITE,
    "red_on_white.png": painted((255, 255, 255), (237, 28, 36), labels=MASK * 1),
    "viridis.png": painted((68, 1, 84), (253, 231, 36), labels=MASK * 1),
    "white_layer.png": layer(255, WHITE),
    "black_layer.png": layer(0, WHITE),
    "translucent_layer.png": layer((255, 0, 0), WHITE // 3),
    "cut_out.png": layer(PHOTO, WHITE),
    "grey_alpha.png": np.dstack([WHITE, WHITE]),
    "palette_white_first.png": paletted(~MASK, [(255, 255, 255), (0, 0, 0)]),
    "palette_255.png": paletted(WHITE, PALETTE),
    "mask.gif": WHITE,
    "sixteen_bit.png": MASK.astype(np.uint16) * 65535,
    "sixteen_bit_id.png": MASK.astype(np.uint16) * 2001,
    "float.tif": MASK.astype(np.float32),
    "stray_pixels.png": np.where(np.arange(160 * 120).reshape(SHAPE) % 4800 == 7, 2, WHITE).astype(np.uint8),
}
SOFT = {
    "soft.png": blurred(WHITE),
    "soft_palette.png": Image.fromarray(blurred(WHITE)).convert("RGB").quantize(16),
    "soft_layer.png": layer(255, blurred(WHITE)),
    "soft_black_on_white.png": ~blurred(WHITE),
    "probability.tif": blurred(MASK.astype(np.float32)) * 0.97,
    "grey.jpg": WHITE,
    "black_on_white.jpg": ~WHITE,
    "green.jpg": painted((0, 0, 0), (0, 255, 0), labels=MASK * 1),
    "lossy.webp": WHITE,
}


@pytest.mark.parametrize("name", EXACT)
def test_every_way_to_save_one_object_gives_object_one(tmp_path, name):
    assert np.array_equal(read_labels(save(tmp_path / name, EXACT[name]), SHAPE), MASK)


@pytest.mark.parametrize("name", SOFT)
def test_soft_edges_give_no_phantom_and_no_swelling(tmp_path, name):
    labels = read_labels(save(tmp_path / name, SOFT[name]))
    assert labels.max() == 1
    assert np.count_nonzero(labels != MASK) < 0.015 * MASK.sum()


@pytest.mark.parametrize("quality", [10, 30, 60, 95, 100])
def test_jpeg_of_any_quality(tmp_path, quality):
    labels = read_labels(save(tmp_path / "a.jpg", WHITE, quality=quality))
    assert np.count_nonzero(labels != MASK) < 0.015 * MASK.sum()


@pytest.mark.parametrize("sigma", [3, 6])
def test_a_wide_feather_is_cut_at_half(tmp_path, sigma):
    soft = blurred((LABELS > 1).astype(np.uint8) * 255, sigma)
    assert np.count_nonzero(read_labels(save(tmp_path / "a.png", soft)) != (soft > 127)) < 0.01 * (soft > 127).sum()


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_tiny_soft_object_is_kept(tmp_path, suffix):
    dot = cv2.circle(np.zeros(SHAPE, np.uint8), (50, 50), 2, 255, -1, cv2.LINE_AA)
    assert np.count_nonzero(read_labels(save(tmp_path / f"a.{suffix}", dot)) != (dot > 127)) <= 3


def same_regions(labels, tolerance):
    names = [np.bincount(labels[label == LABELS]).argmax() for label in range(4)]
    assert names[0] == 0
    assert sorted(names) == np.unique(labels).tolist()
    assert np.count_nonzero(np.array(names)[LABELS] != labels) <= tolerance * np.count_nonzero(LABELS)


@pytest.mark.parametrize(
    "colours",
    [
        [(0, 0, 0), (255, 255, 0), (255, 0, 0), (0, 255, 0)],  # Red and green blend towards the third.
        [(0, 0, 0), (128, 0, 0), (255, 0, 0), (0, 0, 255)],  # Bright red's edge passes through dark red.
        [(0, 0, 0), (85, 85, 85), (170, 170, 170), (255, 255, 255)],
        [(255, 255, 255), (237, 28, 36), (0, 0, 0), (0, 162, 232)],
    ],
)
def test_each_colour_is_an_object(tmp_path, colours):
    same_regions(read_labels(save(tmp_path / "hard.png", painted(*colours))), 0)
    same_regions(read_labels(save(tmp_path / "soft.png", blurred(painted(*colours), 0.8))), 0.02)
    same_regions(read_labels(save(tmp_path / "lossy.jpg", painted(*colours))), 0.03)


def test_paints_on_a_transparent_layer_are_objects(tmp_path):
    paints = painted((9, 9, 9), (255, 0, 0), (0, 0, 255), (0, 200, 0))
    same_regions(read_labels(save(tmp_path / "a.png", layer(paints, (LABELS > 0).astype(np.uint8) * 200))), 0)


@pytest.mark.parametrize(
    "stored",
    [
        LABELS,
        LABELS.astype(np.uint16),
        PALETTE[LABELS],
        paletted(LABELS, [(0, 0, 0), (9, 200, 9), (200, 9, 9), (9, 9, 200)]),
    ],
    ids=["grey", "16 bits", "DAVIS colours", "own palette"],
)
def test_ids_are_kept(tmp_path, stored):
    assert np.array_equal(read_labels(save(tmp_path / "a.png", stored)), LABELS)


def test_255_among_small_ids_is_void(tmp_path):
    ringed = np.where((cv2.dilate(LABELS, np.ones((5, 5))) > 0) & (LABELS == 0), 255, LABELS).astype(np.uint8)
    for stored in (ringed, paletted(ringed, PALETTE), PALETTE[ringed]):
        assert np.array_equal(read_labels(save(tmp_path / "a.png", stored)), LABELS)


def test_written_masks_are_davis_palette_pngs_that_read_back_exactly(tmp_path):
    labels = np.random.default_rng(0).integers(0, 255, (37, 51), np.uint8)
    write_labels(tmp_path / "a.png", labels)
    with Image.open(tmp_path / "a.png") as image:
        assert (image.mode, image.getpalette()[:9]) == ("P", [0, 0, 0, 128, 0, 0, 0, 128, 0])
        assert np.array_equal(image, labels)
    assert np.array_equal(read_labels(tmp_path / "a.png"), labels)


@pytest.mark.parametrize(
    ("name", "stored", "cause"),
    [
        ("photo.png", PHOTO, "photograph"),
        ("pitch.jpg", scenes.runner(frames=1, shape=SHAPE).images[0], "photograph"),
        ("ids.jpg", LABELS, "JPEG does not keep small ids"),
        ("small.png", WHITE[:60], "is 160x60, but the frames are 160x120"),
        ("turned.png", WHITE.T.copy(), "turned"),
        ("empty.png", WHITE * 0, "no object"),
        ("clear.png", layer(255, WHITE * 0), "no object"),
        ("many.png", np.kron(np.arange(1200).reshape(30, 40), np.eye(4)).astype(np.uint16), "254"),
    ],
)
def test_an_unusable_start_gets_one_line(tmp_path, name, stored, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_keyframes(save(tmp_path / name, stored), SHAPE)


def test_a_colour_is_the_same_object_in_every_keyframe(tmp_path):
    colours = (0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)
    save(tmp_path / "cam2_frame_2_v1.png", painted(*colours))
    save(tmp_path / "cam2_frame_10_v1.jpg", painted(*colours, labels=LABELS * (LABELS == 3)))
    save(tmp_path / "cam2_frame_30_v1.png", WHITE * 0)
    save(tmp_path / "preview.png", PHOTO)
    keyframes = read_keyframes(tmp_path, SHAPE)
    assert keyframes.labels == {2: [1, 2, 3], 10: [keyframes[2][80, 120]], 30: []}


def test_two_masks_for_one_frame_are_ambiguous(tmp_path):
    for name in ("00000.png", "00005.png", "00005 (1).png"):
        save(tmp_path / name, WHITE)
    with pytest.raises(InputError, match="named for frame 5"):
        read_keyframes(tmp_path, SHAPE)


def test_masks_named_after_the_frames_files_belong_to_those_frames(tmp_path):
    save(tmp_path / "IMG_0042.png", WHITE)
    assert list(read_keyframes(tmp_path, SHAPE, names=["IMG_0041", "IMG_0042"])) == [1]


def test_a_training_set_may_mix_sizes_and_conventions(tmp_path):
    save(tmp_path / "b10.png", LABELS)
    save(tmp_path / "b2.png", WHITE[:100])
    assert [mask.sum() for mask in read_masks(tmp_path)] == [MASK[:100].sum(), np.count_nonzero(LABELS)]
    assert np.array_equal(read_masks(tmp_path, label=2)[1], LABELS == 2)


def test_real_masks_are_read_as_they_are(data):
    for folder in ("stills/horses/train", "stills/ears/train", "stills/ears/masks"):
        masks = read_masks(data / folder)
        for mask, path in zip(masks, masks.files, strict=True):
            assert np.array_equal(mask, np.array(Image.open(path)) > 0), path


def test_a_folders_background_holds_when_the_object_fills_the_frame_or_leaves_it(tmp_path):
    close = np.full(SHAPE, 255, np.uint8)
    close[:9, 20:90] = 0
    for folder, flip in (("plain", 0), ("inverted", 255)):
        for frame, mask in enumerate((WHITE, close, WHITE * 0)):
            save(tmp_path / f"{folder}/{frame}.png", mask ^ np.uint8(flip))
        areas = [mask.sum() for mask in read_keyframes(tmp_path / folder, SHAPE).values()]
        assert areas == [MASK.sum(), np.count_nonzero(close), 0]


def cells(ids, dtype=np.uint8, side=9, gap=4):
    """A square for each id, in rows of 16."""
    grid = np.zeros(16 * 16, dtype)
    grid[: len(ids)] = ids
    return np.kron(grid.reshape(16, 16), np.pad(np.ones((side, side), dtype), (0, gap)))


@pytest.mark.parametrize("count", [63, 64, 128, 192, 254])
@pytest.mark.parametrize("layout", [{}, {"gap": 0}, {"side": 3, "gap": 0}], ids=["apart", "touching", "tiny"])
@pytest.mark.parametrize("form", ["grey", "16 bits", "float", "rgb", "own palette"])
def test_many_ids_are_kept(tmp_path, count, layout, form):
    ids = cells(np.random.default_rng(0).permutation(count) + 1, **layout)
    stored = {
        "grey": ids,
        "16 bits": ids.astype(np.uint16),
        "float": ids * np.float32(1.0000001),
        "rgb": np.dstack([ids] * 3),
        "own palette": paletted(np.pad(ids, 1), np.vstack([[0, 0, 0], PHOTO[0], PHOTO[1, :95]])),
    }[form]
    labels = read_labels(save(tmp_path / ("a.tif" if form == "float" else "a.png"), stored))
    assert np.array_equal(labels, np.pad(ids, 1) if form == "own palette" else ids)


def test_a_few_large_greys_and_davis_colours_are_ids(tmp_path):
    ids = cells([64, 128, 192, 200])
    for stored in (ids, PALETTE[ids]):
        assert np.array_equal(read_labels(save(tmp_path / "a.png", stored)), ids)


@pytest.mark.parametrize(
    ("frames", "labels"),
    [
        ([[1, 2], [1, 2, 300], [300]], [[1, 2], [1, 2, 3], [3]]),
        ([[1001], [1, 255, 1001, 40000], [255]], [[3], [1, 2, 3, 4], [2]]),
        ([[1, 255], [255], [*range(1, 100), 255]], [[1, 0], [0], [*range(1, 100), 0]]),
        ([[255], [1], [65535]], [[1], [1], [1]]),
    ],
    ids=["one large id", "255 among large ids", "void", "white"],
)
def test_an_id_is_the_same_object_in_every_keyframe(tmp_path, frames, labels):
    for frame, ids in enumerate(frames):
        save(tmp_path / f"{frame}.png", cells(ids, np.uint16))
    for mask, expected in zip(read_keyframes(tmp_path, None).values(), labels, strict=True):
        assert np.array_equal(mask, cells(expected))


def test_logits_in_a_file_are_cut_at_zero(tmp_path):
    for logits in (MASK * 20.0 - 10, blurred(MASK * 20.0) - 10):
        assert np.array_equal(read_labels(save(tmp_path / "a.tif", logits.astype(np.float32))), logits > 0)
