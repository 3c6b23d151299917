"""CVAT's XML 1.1, "for images" and "for video".

CVAT's importer drops shapes that are not keyframes, and lets a track run on until a shape that is `outside`. Of a mask
track it keeps only the first shape, and not the group, so masks are written for images.
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from phitrack.geometry import CroppedMask
from phitrack.io.exchange import polygons, rle
from phitrack.io.exchange.records import Annotations, ImportedMask, Instance, Page, TrackedObject
from phitrack.limits import check_frame_size


def write_masks(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder` as masks, whose group is the object's id."""
    height, width = annotations.shape
    with _document(annotations, folder, "mask") as file:
        for page in pages:
            name = quoteattr(Path(page.file).name)
            file.write(f'  <image id="{page.frame}" name={name} width="{width}" height="{height}">\n')
            for depth, instance in enumerate(page.instances):
                owner, box = annotations.objects[instance.id], instance.mask.box
                runs = ", ".join(map(str, rle.row_runs(instance.mask.pixels).tolist()))
                geometry = 'rle="{}" left="{}" top="{}" width="{}" height="{}"'.format(runs, *box)
                file.write(_shape("mask", f"{_owned_by(owner)} {geometry}", depth, owner))
            file.write("  </image>\n")


def write_polygons(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`, as one track of polygons for each object.

    The file is ordered by track and the pages by frame, so each track waits in a temporary file.
    """
    with _document(annotations, folder, "polygon") as file, ExitStack() as spools:
        tracks: dict[int, IO[str]] = {}
        running: dict[int, str] = {}
        for page in pages:
            shown = {instance.id: _points(instance, annotations.shape) for instance in page.instances}
            for depth, (id, geometry) in enumerate((shown | running | shown).items()):
                if id not in tracks:
                    tracks[id] = spools.enter_context(TemporaryFile("w+", encoding="utf-8", dir=folder))
                owner = annotations.objects[id]
                tracks[id].write(_tracked_polygon(geometry, page.frame, depth, owner, outside=id not in shown))
            running = shown
        for id, geometry in running.items():
            if (end := annotations.frames[-1] + 1) < annotations.length:
                tracks[id].write(_tracked_polygon(geometry, end, 0, annotations.objects[id], outside=True))
        for number, id in enumerate(sorted(tracks)):
            file.write(f'  <track id="{number}" {_owned_by(annotations.objects[id])}>\n')
            tracks[id].seek(0)
            shutil.copyfileobj(tracks[id], file)
            file.write("  </track>\n")


def read(root: Element) -> Iterator[ImportedMask]:
    """The outlines under `root` that a person drew: not boxes, and not what CVAT interpolated."""
    is_video = root.findtext("meta/task/mode") == "interpolation"
    for image in root.iter("image"):
        shape = int(image.attrib["height"]), int(image.attrib["width"])
        frame = int(image.attrib["id"]) if is_video else None
        for element in image:
            if mask := _mask(element, shape):
                number, label = int(element.get("group_id") or 0) or None, element.attrib["label"]
                yield ImportedMask(image.attrib["name"], shape, mask, label, number, _name(element), frame)
    tracks = root.findall("track")
    shape = _frame_size(root) if tracks else (0, 0)
    for track in tracks:
        drawn = [each for each in track if each.tag in ("mask", "polygon", "ellipse") and each.get("keyframe") != "0"]
        # A shape of one frame is dumped as a track that ends at once, which says nothing of the next frame.
        single = sum(each.get("outside") != "1" for each in track) == 1
        group = track.get("group_id")
        identity = int(group) if group else None if single else f"track {track.attrib['id']}"
        for element in drawn[:1] if single else drawn:
            mask = CroppedMask.empty() if element.get("outside") == "1" else _mask(element, shape)
            frame = int(element.attrib["frame"])
            yield ImportedMask(f"frame {frame}", shape, mask, track.attrib["label"], identity, _name(element), frame)


@contextmanager
def _document(annotations: Annotations, folder: Path, kind: str) -> Iterator[IO[str]]:
    meta = Element("meta")
    size = {"size": annotations.length, "start_frame": 0, "stop_frame": annotations.length - 1}
    task = _add(meta, "task", {"name": annotations.name, "mode": "interpolation", "overlap": 0} | size)
    labels = SubElement(task, "labels")
    for category in annotations.categories:
        colour = next(each.colour for each in annotations.objects.values() if each.category == category)
        label = _add(labels, "label", {"name": category, "color": colour, "type": kind})
        name = {"name": "name", "mutable": False, "input_type": "text", "default_value": "", "values": ""}
        _add(SubElement(label, "attributes"), "attribute", name)
    _add(task, "original_size", {"width": annotations.shape[1], "height": annotations.shape[0]})
    indent(meta, level=1)
    with (folder / "annotations.xml").open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        file.write(f"  {tostring(meta, encoding='unicode')}\n")
        yield file
        file.write("</annotations>\n")


def _add(parent: Element, tag: str, fields: Mapping[str, object]) -> Element:
    element = SubElement(parent, tag)
    for name, value in fields.items():
        SubElement(element, name).text = str(value)
    return element


def _owned_by(owner: TrackedObject) -> str:
    return f'label={quoteattr(owner.category)} source="semi-auto" group_id="{owner.id}"'


def _tracked_polygon(geometry: str, frame: int, depth: int, owner: TrackedObject, outside: bool) -> str:
    return _shape("polygon", f'frame="{frame}" keyframe="1" outside="{outside:d}" {geometry}', depth, owner)


def _shape(tag: str, fields: str, depth: int, owner: TrackedObject) -> str:
    name = f'<attribute name="name">{escape(owner.name)}</attribute>'
    return f'    <{tag} {fields} occluded="0" z_order="{depth}">{name}</{tag}>\n'


def _points(instance: Instance, shape: tuple[int, int]) -> str:
    return 'points="' + ";".join(f"{x},{y}" for x, y in instance.polygon(shape).tolist()) + '"'


def _frame_size(root: Element) -> tuple[int, int]:
    sizes = root.findall("meta//original_size")
    if len(sizes) != 1:
        raise ValueError("it holds several videos; export one task" if sizes else "it does not give the frames' size")
    return int(sizes[0].findtext("height", "")), int(sizes[0].findtext("width", ""))


def _name(element: Element) -> str | None:
    return element.findtext("attribute[@name='name']") or None


def _mask(element: Element, shape: tuple[int, int]) -> CroppedMask:
    check_frame_size("a frame", *shape)
    fields = element.attrib
    if element.tag == "mask":
        left, top, width, height = (int(float(fields[key])) for key in ("left", "top", "width", "height"))
        check_frame_size("a mask", height, width)
        return CroppedMask(
            left, top, rle.from_row_runs(np.array(fields["rle"].split(","), np.int64), (height, width))
        ).within(shape)
    if element.tag == "polygon":
        return polygons.fill(np.array(fields["points"].replace(";", ",").split(","), float), shape)
    if element.tag == "ellipse":
        x, y, *radii = (float(fields[key]) for key in ("cx", "cy", "rx", "ry"))
        return polygons.fill(polygons.ellipse((x, y), radii, float(fields.get("rotation", 0))), shape)
    return CroppedMask.empty()
