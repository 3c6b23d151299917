"""Getting ready to track, so that no picture waits for a download, a graph or a compiler."""

import threading
from contextlib import suppress

import numpy as np

from phitrack.errors import InputError
from phitrack.networks import observe_downloads, sam2_for
from phitrack.settings import Settings
from phitrack.tracking import Tracker, warm_up

POLL_S = 0.1


class Loader:
    """Loads all that tracking with these `settings` needs. Other threads may read how far it is."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.downloaded: float | None = None
        """The share of the weights that has arrived, while they are being downloaded."""
        self.uses_network = False
        self.ready = False

    @property
    def network_missing(self) -> bool:
        """Whether the settings ask for the network, and tracking goes on without it."""
        return self.ready and self._settings.network.enabled and not self.uses_network

    def run(self, stopped: threading.Event, clicks: bool) -> None:
        """With `clicks`, also what starting an object needs. It returns early once `stopped` is set."""
        download = threading.Thread(target=self._download, name="download", daemon=True)  # It cannot be cancelled.
        download.start()
        warm_up()
        while download.is_alive():
            if stopped.wait(POLL_S):
                return
        tracker = Tracker(config=self._settings)
        self.uses_network = bool(tracker.network)
        if tracker.network:
            frame = np.pad(np.full((60, 60), 200, np.uint8), 30)
            tracker.start(frame, (60, 60) if clicks else frame > 0)
            tracker.step(frame, look=True)
        self.ready = True

    def _download(self) -> None:
        def note(received: int, total: int) -> None:
            self.downloaded = received / max(total, received, 1)

        with observe_downloads(note), suppress(InputError):  # A failure is kept, and the first tracker raises it.
            sam2_for(self._settings.network)
        self.downloaded = None
