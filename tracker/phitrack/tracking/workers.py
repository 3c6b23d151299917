"""Work on several objects at once."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2

from phitrack.networks import limit_threads

T = TypeVar("T")
_MOST_THREADS = 8


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), _MOST_THREADS), "phitrack-object", limit_threads, (1,))


def for_each(keys: Collection[int], work: Callable[[int], T], threaded: bool = True) -> dict[int, T]:
    """The result of `work` for each of the `keys`.

    Being `threaded` gains only with long calls, such as the network's; between short ones the threads queue.
    """
    return dict(zip(keys, (_pool().map if threaded and len(keys) > 1 else map)(work, keys), strict=True))
