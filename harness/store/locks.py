"""Work that only one process may do at a time. A lock ends with its process, however that ends."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.store.database import make_store_folder


@contextmanager
def only_one(folder: Path, name: str) -> Iterator[bool]:
    """Never waits: gives False when another holds the lock. `folder` is the store's."""
    make_store_folder(folder)
    with (folder / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield held


@contextmanager
def beside_others(folder: Path, name: str) -> Iterator[None]:
    """Any number may hold it at once, and `only_one` is refused meanwhile."""
    with (folder / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


@contextmanager
def in_turn(folder: Path, name: str) -> Iterator[None]:
    """Waits for the lock, so it suits short work only."""
    make_store_folder(folder)
    with (folder / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
