"""How the process's threads share memory that has been freed."""

import ctypes
import platform

M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before threads start.

    glibc gives each thread a heap, which keeps what that thread frees. Building, installing and
    following would then each hold on to their own peak, some 200 MB more in all.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
