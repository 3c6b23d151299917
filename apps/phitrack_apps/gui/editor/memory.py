"""Keeping the editor's memory close to what it really holds."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def return_freed_frames() -> None:
    """Make glibc give every freed frame back to the system.

    Left alone, it learns to serve such blocks from each thread's heap, where they fragment: 400 MB more at 1080p.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2_500_000)
        libc.mallopt(M_TRIM_THRESHOLD, 8 << 20)  # fixing one threshold stops the other from adapting
