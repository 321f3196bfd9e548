"""Keeps the precompiled headers of a long build from filling the disk. One that is needed again is made again."""

import os
import time
from contextlib import suppress

from tfsmith.headers import PRECOMPILED

MOST_BYTES = 6 << 30
IN_USE_SECONDS = 60  # A compile that has just chosen one may not have opened it yet.


def make_room(store: str) -> None:
    """Removes those that were used longest ago, with all that were made on top of them."""
    files = []
    for folder, _, names in os.walk(store):
        with suppress(FileNotFoundError):  # Another compile is making room too.
            if PRECOMPILED in names:
                status = os.stat(f"{folder}/{PRECOMPILED}")
                files.append((status.st_mtime, status.st_size, folder))
    excess = sum(size for _, size, _ in files) - MOST_BYTES
    for used, size, folder in sorted(files):
        if excess <= 0 or used > time.time() - IN_USE_SECONDS:
            break
        _remove(folder)
        excess -= size


def _remove(folder: str) -> None:
    import shutil

    # The rename takes them all away at once.
    with suppress(FileNotFoundError):
        os.rename(folder, f"{folder}.{os.getpid()}")
        shutil.rmtree(f"{folder}.{os.getpid()}", ignore_errors=True)
