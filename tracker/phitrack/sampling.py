"""A stream of any length, in bounded memory."""

from typing import Generic, TypeVar

T = TypeVar("T")


class EvenSample(Generic[T]):
    """Evenly spaced `items`: when there are more than `capacity`, every other one is dropped."""

    def __init__(self, capacity: int) -> None:
        self.items: list[T] = []
        self._capacity, self._seen, self.stride = capacity, 0, 1

    def add(self, item: T) -> None:
        """Offer the next `item` of the stream."""
        if self._seen % self.stride == 0:
            self.items.append(item)
        self._seen += 1
        if len(self.items) > self._capacity:
            self.items, self.stride = self.items[::2], self.stride * 2
