import base64
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from phitrack.errors import InputError
from phitrack.io.exchange import training_masks
from phitrack.io.exchange.importing import read_marks

SQUARE = [[2, 2], [6, 2], [6, 6], [2, 6]]


def marks_of(path, shape=(10, 12), names=()):
    return list(read_marks(path, shape, 20, names).marks)


def labelme(path, *shapes, image="clip\\frame_003.jpg"):
    content = {"shapes": shapes, "imagePath": image, "imageHeight": 10, "imageWidth": 12}
    path.write_text(json.dumps(content), encoding="utf-8-sig")
    return path


def cvat(path, body):
    size = "<meta><job/><original_size><width>12</width><height>10</height></original_size></meta>"
    path.write_text(f"<annotations>{size}{body}</annotations>")
    return path


@pytest.mark.parametrize("format", ["coco", "coco-polygons", "cvat", "cvat-polygons", "labelme", "davis"])
def test_an_export_comes_back_as_it_went(exported, annotations, truth, format):
    marks, complete = read_marks(exported(format), annotations.shape, 4)
    found = [{} for _ in truth]
    for mark in (mark for mark in marks if mark.mask):
        owner = annotations.objects[mark.identity]
        assert (mark.name, mark.category, mark.colour) == (owner.name, owner.category, owner.colour)
        found[mark.frame][owner.id] = found[mark.frame].get(owner.id, False) | mark.mask.on(mark.shape)
    assert list(complete) == [0, 1, 2, 3]
    for masks, expected in zip(found, truth, strict=True):
        if format == "davis" and 7 in expected:
            expected = expected | {1: expected[1] & ~expected[7]}
        assert masks.keys() == expected.keys()
        assert all(np.array_equal(masks[id], expected[id]) for id in masks)


@pytest.mark.parametrize("format", ["coco", "cvat", "cvat-polygons", "labelme", "davis"])
def test_training_masks_are_one_for_each_object_and_frame(exported, truth, format):
    out = exported(format)
    assert len(list(training_masks(out))) == 7
    assert [mask.sum() for mask in training_masks(out, "Car")] == [400] * 3
    with pytest.raises(InputError, match="its classes are <b>&, car"):
        list(training_masks(out, "dog"))


def test_a_zip_as_cvat_serves_it(exported, tmp_path):
    archive = shutil.make_archive(tmp_path / "task", "zip", exported("cvat"))
    assert len(list(training_masks(archive))) == 7


def test_coco_with_plain_runs_and_without_ids(tmp_path):
    entries = [
        {"image_id": 5, "category_id": 2, "segmentation": {"size": [10, 12], "counts": [11, 3, 106]}, "iscrowd": 1},
        {"image_id": 6, "category_id": 2, "segmentation": [np.ravel(SQUARE).tolist()]},
        {"image_id": 6, "category_id": 2, "segmentation": [], "bbox": [0, 0, 3, 3]},
    ]
    images = [
        {"id": 5, "file_name": "frames/shot_0001.png", "width": 12, "height": 10},
        {"id": 6, "file_name": "shot_0009_jpg.rf.3f9a07.jpg", "width": 12, "height": 10},
    ]
    path = tmp_path / "coco.json"
    path.write_text(json.dumps({"images": images, "annotations": entries, "categories": [{"id": 2, "name": "dog"}]}))
    assert [(m.frame, m.name, m.mask.box) for m in marks_of(path)] == [
        (1, "dog", (1, 1, 1, 3)),
        (9, "dog", (2, 2, 4, 4)),
    ]
    assert [mark.frame for mark in marks_of(path, names=["shot_0001", "shot_0009"])] == [0, 1]


def test_cvat_gives_what_was_drawn_and_not_what_it_interpolated(tmp_path):
    def polygon(frame, keyframe=1, outside=0):
        return f'<polygon frame="{frame}" keyframe="{keyframe}" outside="{outside}" points="2,2;6,2;6,6;2,6"/>'

    body = (
        f'<track id="0" label="dog">{polygon(0)}{polygon(1, keyframe=0)}{polygon(2)}{polygon(3, outside=1)}</track>'
        f'<track id="1" label="cat">{polygon(5)}{polygon(6, outside=1)}</track>'
        '<track id="2" label="ball"><box frame="0" keyframe="1" xtl="0" ytl="0" xbr="4" ybr="4"/></track>'
        '<image name="frame_000007" width="12" height="10"><ellipse label="cat" cx="5" cy="5" rx="3" ry="1"/></image>'
    )
    found = sorted((m.name, m.frame, m.mask.area) for m in marks_of(cvat(tmp_path / "a.xml", body)))
    dog = "dog track 0"
    assert found == [("cat", 5, 16), ("cat", 7, 12), (dog, 0, 16), (dog, 2, 16), (dog, 3, 0)]


def test_labelme_circles_and_masks(tmp_path):
    png = io.BytesIO()
    Image.fromarray(np.ones((2, 3), np.uint8)).save(png, "PNG")
    mask = {"shape_type": "mask", "points": [[4, 5], [6, 6]], "mask": base64.b64encode(png.getvalue()).decode()}
    circle = {"shape_type": "circle", "points": [[5, 5], [5, 7]]}
    marks = marks_of(labelme(tmp_path / "a.json", mask | {"label": "dog"}, circle | {"label": "dog"}))
    assert [(m.frame, m.name, m.mask.box) for m in marks] == [(3, "dog", (4, 5, 3, 2)), (3, "dog (2)", (3, 3, 4, 4))]


def test_look_alikes_without_ids_are_not_guessed_at(tmp_path):
    dog = {"label": "dog", "points": SQUARE}
    labelme(tmp_path / "1.json", dog, dog, image="1.jpg")
    labelme(tmp_path / "2.json", dog, image="2.jpg")
    with pytest.raises(InputError, match="group id"):
        marks_of(tmp_path)
    assert len(list(training_masks(tmp_path))) == 3


@pytest.mark.parametrize(
    ("image", "shape", "message"),
    [
        ("dog.jpg", (10, 12), "no frame number"),
        ("99.jpg", (10, 12), "ends at frame 19"),
        ("1.jpg", (12, 10), "is 12x10"),
    ],
)
def test_annotations_of_another_clip_are_refused(tmp_path, image, shape, message):
    with pytest.raises(InputError, match=message):
        marks_of(labelme(tmp_path / "a.json", {"label": "dog", "points": SQUARE}, image=image), shape)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"images": ['),
        ("a.json", "[1]"),
        ("a.json", '{"shapes": []}'),
        ("a.json", '{"shapes": [], "imagePath": "1", "imageHeight": 99999, "imageWidth": 99999}'),
        ("a.xml", "<annotations><track"),
        ("a.xml", "<annotation/>"),
        ("a.zip", "text"),
        ("a.txt", "text"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: [^\n]+$"):
        list(training_masks(tmp_path / name))
