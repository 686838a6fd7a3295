"""Keep a long-running server's memory level.

glibc gives threads pools of their own, and each keeps what a large job freed. Any thread may get the next such job.
"""

import ctypes
import platform
import threading
import time

_M_ARENA_MAX, _POOLS = -8, 2
_SECONDS_BETWEEN_TRIMS = 30


def return_freed_memory() -> None:
    """From now on, in the background."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, _POOLS)

    def trim() -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_TRIMS)
            libc.malloc_trim(0)

    threading.Thread(target=trim, daemon=True).start()
