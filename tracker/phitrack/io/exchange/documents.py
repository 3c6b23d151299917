"""Finding the JSON and XML files that a path stands for, and telling their formats apart."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from natsort import natsorted

from phitrack.errors import InputError
from phitrack.io.exchange import coco, cvat, labelme
from phitrack.io.exchange.records import ImportedMask
from phitrack.io.folders import is_run

MAX_ANNOTATION_BYTES = 512 * 2**20
AnnotationFile = Path | zipfile.Path
_DOCUMENTS = (".json", ".xml")
# What the parsers, and indexing into what they return, raise for a file that is not as its format says.
_DAMAGE = (
    ValueError,
    TypeError,
    IndexError,
    AttributeError,
    OverflowError,
    RecursionError,
    OSError,
    ElementTree.ParseError,
    zipfile.BadZipFile,
    zlib.error,
)


def is_annotation_file(path: Path) -> bool:
    """Whether `path` is named like a COCO, CVAT or LabelMe file, or a zip file of them."""
    return path.suffix.lower() in (*_DOCUMENTS, ".zip")


def find(path: Path) -> list[AnnotationFile]:
    """The JSON and XML files that a path stands for; none, for a folder of masks."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() and not is_annotation_file(path):
        raise InputError(f"{path}: expected a folder of masks, or a COCO, CVAT or LabelMe file")
    if path.suffix.lower() == ".zip" and path.is_file():
        return _zipped(path)
    if path.is_file():
        return [path]
    if is_run(path):
        return []
    files = natsorted(each for each in (*path.iterdir(), *path.glob("annotations/*.json")) if _is_document(each.name))
    return [file for file in files if _looks_like_annotations(file)]


def read(documents: Iterable[AnnotationFile]) -> Iterator[ImportedMask]:
    """The outlines in `documents`, whichever format each is in."""
    return (mark for document in documents for mark in _read(document))


def _zipped(path: Path) -> list[AnnotationFile]:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: not a zip file, or a damaged one") from error
    members = [member for member in archive.infolist() if _is_document(Path(member.filename).name)]
    if not members:
        raise InputError(f"{path}: it holds no JSON or XML file; unpack it, and name its folder of masks")
    _check_size(path, sum(member.file_size for member in members))
    return [zipfile.Path(archive, name) for name in natsorted(member.filename for member in members)]


def _is_document(name: str) -> bool:
    return name.lower().endswith(_DOCUMENTS) and not name.startswith(".")


def _looks_like_annotations(path: Path) -> bool:
    """A folder may well hold some other JSON or XML file."""
    _check_size(path, path.stat().st_size)
    content = path.read_bytes()
    return any(sign in content for sign in (b'"shapes"', b'"segmentation"', b"<annotations"))


def _check_size(path: Path, size: int) -> None:
    if size > MAX_ANNOTATION_BYTES:
        raise InputError(f"{path}: its annotations are past the limit of {MAX_ANNOTATION_BYTES >> 20} MB")


def _read(path: AnnotationFile) -> Iterator[ImportedMask]:
    if isinstance(path, Path):
        _check_size(path, path.stat().st_size)
    try:
        if path.name.lower().endswith(".xml"):
            root = ElementTree.fromstring(path.read_bytes().lstrip())
            if root.tag != "annotations":
                raise ValueError("this XML is not CVAT's")
            yield from cvat.read(root)
        elif "shapes" in (content := json.loads(path.read_bytes())):
            yield from labelme.read(content)
        elif "images" in content:
            yield from coco.read(content)
        else:
            raise ValueError("this JSON is neither COCO's nor LabelMe's")
    except KeyError as error:
        raise InputError(f"{path}: not valid annotations: {error} is missing") from error
    except _DAMAGE as error:
        raise InputError(f"{path}: not valid annotations: {error}") from error
