"""Finds pretrained weights: in a folder that the user names, in the cache, or on huggingface.co."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phitrack.errors import InputError

FILE = "model.safetensors"
CONNECT_SECONDS = 5

DownloadObserver = Callable[[int, int], object]
"""Is told the bytes received and the bytes in all, on a thread that downloads."""

_observers: list[DownloadObserver] = []


class WeightsUnavailable(InputError):
    """A network's weights are missing, damaged or out of reach."""


@dataclass(frozen=True)
class PublishedWeights:
    """One published version of a network's weights."""

    repository: str
    revision: str
    sha256: str


def find_weights(published: PublishedWeights, folder: str = "") -> Path:
    """The verified file of the `published` weights, in a `folder` or named by it.

    Without a folder it is downloaded once, and no request is made after that.
    """
    path = Path(folder).expanduser() if folder else _download(published)
    if not path.is_file():
        path /= FILE
    source = f"huggingface.co/{published.repository}"
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise WeightsUnavailable(f"{path}: {error.strerror}; download it from {source}") from error
    if digest != published.sha256:
        raise WeightsUnavailable(f"{path.resolve()}: damaged, or not the weights at {source}; delete or replace it")
    return path


@contextmanager
def observe_downloads(observer: DownloadObserver) -> Iterator[None]:
    """Report the progress of any download in this process, as a window needs to."""
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.remove(observer)


def _download(published: PublishedWeights) -> Path:
    import huggingface_hub as hub

    repository, revision = published.repository, published.revision
    if isinstance(cached := hub.try_to_load_from_cache(repository, FILE, revision=revision), str):
        return Path(cached)
    try:
        # This fails at once, where a download retries for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, FILE, revision=revision), timeout=CONNECT_SECONDS)
        return Path(hub.hf_hub_download(repository, FILE, revision=revision, tqdm_class=_observed_bar()))
    except Exception as error:  # The client raises its HTTP library's errors too, and that library varies by version.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
        raise WeightsUnavailable(
            f"huggingface.co/{repository}: cannot download the weights ({cause}); "
            f"go online, or save its {FILE} in a folder and set network.weights=FOLDER"
        ) from error


def _observed_bar() -> type:
    """The client's progress bar, which only a terminal shows, extended to tell the observers."""
    from huggingface_hub.utils import tqdm

    class ObservedBar(tqdm):
        received = 0  # A hidden bar keeps no count of its own.

        def update(self, n: float | None = 1) -> Any:
            self.received += int(n or 0)
            for observer in list(_observers):
                observer(self.received, int(self.total or 0))
            return super().update(n)

    return ObservedBar
