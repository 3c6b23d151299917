"""How long work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[int, int], object]
"""Called with the number of steps that are done, and the number in all. An exception from it stops the work."""
