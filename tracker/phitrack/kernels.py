"""How the inner loops are compiled: on first use, once, and without the interpreter's lock."""

import contextlib
import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _MachineCode(FunctionCache):
    """Loads a kernel with numba's runtime alone. numba would first import all that it needs to compile, and SciPy."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh = lambda: rtsys.initialize(target_context)  # The caller holds the compiler's lock.
        try:
            return super().load_overload(sig, target_context)
        finally:
            del target_context.refresh


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function`. numba keeps the code beside the source or, if that is read-only, in the user's cache."""
    compiled = njit(function, nogil=True, fastmath=True, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # Neither can be written, so every run compiles.
        compiled._cache = _MachineCode(function)  # type: ignore[attr-defined]
    return compiled


@cache
def _announce() -> None:
    logging.getLogger("phitrack").warning("Compiling inner loops for their first use. It takes a few seconds.")


class _Compilations(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("phitrack"):
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Compilations())
