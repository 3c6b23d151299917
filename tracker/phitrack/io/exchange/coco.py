"""COCO instance segmentation, and YouTube-VIS, which is COCO by video."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from phitrack.geometry import CroppedMask
from phitrack.io.exchange import polygons, rle
from phitrack.io.exchange.records import Annotations, ImportedMask, Page
from phitrack.limits import check_frame_size

_SERIES = ("segmentations", "bboxes", "areas")


def write(annotations: Annotations, pages: Iterable[Page], folder: Path, as_polygons: bool = False) -> None:
    """Write the `pages` of `annotations` into `folder`: as run lengths or, with `as_polygons`, as polygons."""
    height, width = shape = annotations.shape
    categories, images, count = _category_ids(annotations), [], 0
    with (folder / "annotations.json").open("w", encoding="utf-8") as file:
        # The annotations are streamed: those of a long clip would not fit in memory as Python lists.
        file.write(json.dumps(_header(annotations))[:-1] + ', "annotations": [')
        for page in pages:
            image = {"id": page.frame + 1, "file_name": Path(page.file).name, "frame_id": page.frame}
            images.append(image | {"width": width, "height": height})
            for instance in page.instances:
                owner, count = annotations.objects[instance.id], count + 1
                segmentation = (
                    [part.ravel().tolist() for part in instance.polygons(shape)]
                    if as_polygons
                    else rle.encode(instance.mask, shape)
                )
                entry = {
                    "id": count,
                    "image_id": image["id"],
                    "category_id": categories[owner.category],
                    "segmentation": segmentation,
                    "area": instance.mask.area,
                    "bbox": instance.mask.box,
                    "iscrowd": 0,
                    "track_id": owner.id,
                    "attributes": {"track_id": owner.id, "name": owner.name},
                }
                file.write(("," if count > 1 else "") + "\n" + json.dumps(entry))
        file.write(f'\n], "images": {json.dumps(images)}}}\n')


def write_youtube_vis(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`, with an entry for each object."""
    height, width = shape = annotations.shape
    categories, files = _category_ids(annotations), []
    tracks: dict[int, dict] = {}
    for position, page in enumerate(pages):
        files.append(page.file.removeprefix("JPEGImages/"))
        for instance in page.instances:
            owner, mask = annotations.objects[instance.id], instance.mask
            if owner.id not in tracks:
                head = {"id": owner.id, "video_id": 1, "category_id": categories[owner.category], "name": owner.name}
                tracks[owner.id] = head | {"iscrowd": 0} | {key: {} for key in _SERIES}
            track = tracks[owner.id]
            track["segmentations"][position] = rle.encode(mask, shape)
            track["bboxes"][position], track["areas"][position] = mask.box, mask.area
    size = {"width": width, "height": height, "length": len(files)}
    for track in tracks.values():
        track |= size | {key: [track[key].get(position) for position in range(len(files))] for key in _SERIES}
    content = {"videos": [{"id": 1, "file_names": files} | size], "annotations": [tracks[i] for i in sorted(tracks)]}
    (folder / "instances.json").write_text(json.dumps(_header(annotations) | content), encoding="utf-8")


def read(content: dict) -> Iterator[ImportedMask]:
    """The outlines in the parsed `content` of a COCO file."""
    images = {image["id"]: image for image in content["images"]}
    categories = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
    for entry in content["annotations"]:
        if not (segmentation := entry.get("segmentation")):
            continue
        image, attributes = images[entry["image_id"]], entry.get("attributes")
        attributes = attributes if isinstance(attributes, dict) else {}
        is_rle = isinstance(segmentation, dict)
        height, width = map(int, segmentation["size"] if is_rle else (image["height"], image["width"]))
        check_frame_size(image["file_name"], height, width)
        mask = (
            rle.decode(segmentation["counts"], (height, width))
            if is_rle
            else CroppedMask.union(polygons.fill(part, (height, width)) for part in segmentation)
        )
        yield ImportedMask(
            image["file_name"],
            (height, width),
            mask,
            categories.get(entry.get("category_id"), "object"),
            identity=entry.get("track_id", entry.get("instance_id", attributes.get("track_id"))),
            name=attributes.get("name"),
        )


def _category_ids(annotations: Annotations) -> dict[str, int]:
    return {name: number for number, name in enumerate(annotations.categories, 1)}


def _header(annotations: Annotations) -> dict:
    categories = [{"id": i, "name": name, "supercategory": ""} for name, i in _category_ids(annotations).items()]
    return {"info": {"description": annotations.name}, "licenses": [], "categories": categories}
