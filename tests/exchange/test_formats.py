"""Each format, read by a reader that is not ours."""

import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import supervision
import yaml
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from phitrack.errors import InputError
from phitrack.export import FORMATS, export
from phitrack.metrics import jaccard

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools", "ignore:Loading COCO polygon")


def in_front(masks):
    labels = np.zeros_like(masks[1], int)
    for id, mask in masks.items():
        labels[mask] = id
    return labels


def covers(found, mask):
    """Readers that also paint a polygon's edge swell it by up to a pixel, but must leave the hole open."""
    return found[mask].mean() > 0.95 and jaccard(found, mask) > 0.8


def test_davis(exported, truth):
    out = exported("davis")
    for frame, masks in enumerate(truth):
        with Image.open(out / f"Annotations/Full-Resolution/my_clip/{frame:05}.png") as image:
            assert image.mode == "P"
            assert np.array_equal(image, in_front(masks))
    with Image.open(out / "JPEGImages/Full-Resolution/my_clip/00000.jpg") as image:
        assert np.allclose(image.getpixel((5, 5)), (200, 100, 0), atol=3)
    assert (out / "ImageSets/2017/val.txt").read_text() == "my_clip\n"


@pytest.mark.parametrize(("format", "least"), [("coco", 1), ("coco-polygons", 0.995)])
def test_coco(exported, truth, format, least):
    out = exported(format)
    coco = COCO(out / "annotations.json")
    assert len(coco.anns) == 7
    assert [each["name"] for each in coco.cats.values()] == ["<b>&", "car"]
    for entry in coco.anns.values():
        image = coco.imgs[entry["image_id"]]
        mask = truth[image["frame_id"]][entry["track_id"]]
        assert (out / "images" / image["file_name"]).is_file()
        assert jaccard(coco.annToMask(entry) > 0, mask) >= least
        assert entry["area"] == mask.sum()
        assert entry["bbox"] == coco_mask.toBbox(coco_mask.encode(np.asfortranarray(mask))).tolist()


@pytest.mark.parametrize("format", ["coco", "coco-polygons", "yolo"])
def test_supervision_opens_the_data_sets(exported, truth, format):
    out = exported(format)
    if format == "yolo":
        paths = (out / "images", out / "labels", out / "data.yaml")
        dataset = supervision.DetectionDataset.from_yolo(*map(str, paths), force_masks=True)
        assert yaml.safe_load(paths[2].read_text())["train"] == "images"
    else:
        dataset = supervision.DetectionDataset.from_coco(str(out / "images"), str(out / "annotations.json"), True)
    assert dataset.classes == ["<b>&", "car"]
    for (_, _, detections), masks in zip(sorted(dataset, key=lambda item: item[0]), truth, strict=True):
        assert detections.class_id.tolist() == [0, 1][: len(masks)]
        assert all(covers(np.asarray(found), mask) for found, mask in zip(detections.mask, masks.values(), strict=True))


def test_youtube_vis(exported, truth):
    out = exported("youtube-vis")
    content = json.loads((out / "instances.json").read_text())
    (video,) = content["videos"]
    assert video["length"] == 4
    assert all((out / "JPEGImages" / name).is_file() for name in video["file_names"])
    assert [track["id"] for track in content["annotations"]] == [1, 7]
    for track in content["annotations"]:
        for masks, runs, area in zip(truth, track["segmentations"], track["areas"], strict=True):
            if track["id"] in masks:
                assert np.array_equal(coco_mask.decode(runs), masks[track["id"]])
            else:
                assert runs is area is None


def test_mots_has_no_overlaps(exported, truth):
    out = exported("mots")
    painted = np.zeros((4, *truth[0][1].shape), int)
    for line in (out / "instances_txt/my_clip.txt").read_text().splitlines():
        *numbers, counts = line.split(" ")
        frame, id, category, height, width = map(int, numbers)
        assert (id, category) in ((3001, 3), (1007, 1))
        painted[frame] += id * coco_mask.decode({"size": [height, width], "counts": counts}).astype(int)
    for frame, masks in enumerate(truth):
        assert np.array_equal(painted[frame] % 1000, in_front(masks))
        assert np.array_equal(Image.open(out / f"instances/my_clip/{frame:06}.png"), painted[frame])
    assert (out / "labels.txt").read_text().splitlines() == ["car", "pedestrian", "<b>&"]


def test_cvat_masks_are_in_images_where_its_importer_reads_their_group(exported, truth):
    root = ElementTree.parse((out := exported("cvat")) / "annotations.xml").getroot()
    found = set()
    for frame, image in enumerate(root.iterfind("image")):
        assert (image.get("id"), image.get("name")) == (str(frame), f"frame_{frame:06}.jpg")
        assert (out / "images" / image.get("name")).is_file()  # Datumaro insists on it.
        for shape in image.iterfind("mask"):
            left, top, width, height = (int(shape.get(key)) for key in ("left", "top", "width", "height"))
            pixels = [n % 2 for n, run in enumerate(shape.get("rle").split(",")) for _ in range(int(run))]
            mask = np.zeros_like(truth[0][1])
            mask[top : top + height, left : left + width] = np.reshape(pixels, (height, width))
            assert np.array_equal(mask, truth[frame][int(shape.get("group_id"))])
            found.add((frame, shape.get("label"), shape.findtext("attribute")))
    assert len(found) == 7
    assert (0, "<b>&", "=1+1") in found
    assert [label.findtext("name") for label in root.iterfind("meta/task/labels/label")] == ["<b>&", "car"]


def test_cvat_polygon_tracks_end_with_outside(annotations, tmp_path):
    out = export(replace(annotations, length=9), "cvat-polygons", tmp_path / "out")
    tracks = ElementTree.parse(out / "annotations.xml").findall("track")
    assert ["".join(shape.get("outside") for shape in track) for track in tracks] == ["00001", "00101"]
    assert all(shape.get("keyframe") == "1" for track in tracks for shape in track)


def test_labelme(exported, truth):
    out = exported("labelme")
    content = json.loads((out / "00001.json").read_text())
    assert content["imageData"] is None
    assert (out / content["imagePath"]).is_file()
    assert [shape["group_id"] for shape in content["shapes"]] == [1, 1, 1, 7]
    canvas = Image.new("1", (content["imageWidth"], content["imageHeight"]))
    for shape in content["shapes"][:3]:
        ImageDraw.Draw(canvas).polygon([tuple(point) for point in shape["points"]], fill=1, outline=1)
    assert covers(np.array(canvas), truth[1][1])


def test_cutouts_hold_the_object_and_nothing_else(exported, truth):
    out = exported("cutouts")
    cutout = np.array(Image.open(out / "1/00003.png"))
    mask = truth[3][1][10:, 11:]
    assert np.array_equal(cutout, mask[..., None] * np.uint8([200, 100, 3, 255]))
    assert not (out / "7/00002.png").exists()


def test_a_name_is_no_formula_in_the_table(exported):
    with (exported("csv") / "objects.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows[:2]] == ["'=1+1", 'Zoë "7"']
    assert [rows[1][key] for key in ("status", "area_px", "left", "top")] == ["keyframe", "400", "40", "20"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_cancelled_export_leaves_nothing(exported, tmp_path, format):
    def cancel(done, total):
        if done == total - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        exported(format, progress=cancel)
    assert not list(tmp_path.iterdir())


def test_force_replaces_only_what_was_exported(annotations, tmp_path):
    export(annotations, "yolo", tmp_path)
    (tmp_path / "labels/mine.txt").write_text("mine")
    with pytest.raises(InputError, match="force=True"):
        export(annotations, "yolo", tmp_path)
    export(annotations, "COCO_RLE", tmp_path, force=True, images=False)
    assert sorted(path.name for path in tmp_path.rglob("[!.]*")) == ["annotations.json", "labels", "mine.txt"]
    (tmp_path / "data.yaml").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        export(annotations, "yolo", tmp_path, force=True)
    assert (tmp_path / "annotations.json").exists()
