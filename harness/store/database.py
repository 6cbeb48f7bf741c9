"""Opening the store: one SQLite file, shared safely by several processes."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from harness.errors import UserError

STORE_FOLDER = ".harness"
FORMAT = 1
SCHEMA = Path(__file__).parent / "schema"
BUSY_SECONDS = 30


def make_ignored_folder(folder: Path) -> None:
    """A folder that git ignores, whatever the project's .gitignore says."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")


def make_store_folder(folder: Path) -> None:
    """It holds what people typed to their agents, so other users may not enter it."""
    if not (folder / ".gitignore").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if folder.stat().st_uid == os.getuid():
            folder.chmod(0o700)
        make_ignored_folder(folder)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "store.sqlite"
        make_store_folder(folder)
        self.db = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
        self.db.row_factory = sqlite3.Row
        try:
            self._prepare()
        except BaseException:
            self.db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock at once, so what is read inside still holds when it commits."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def _prepare(self) -> None:
        if self._format() < FORMAT:
            self._create()
        # In WAL mode this loses nothing when a process is killed, and spares a sync per trial.
        self.db.execute("PRAGMA synchronous = NORMAL")

    def _format(self) -> int:
        try:
            found: int = self.db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"{self.path} is damaged ({error}). Move it away to start an empty store."
            ) from None
        if found > FORMAT:
            raise UserError(
                f"{self.path} has format {found}, from a newer version of harness; this one reads "
                f"format {FORMAT}. It was left untouched. Upgrade harness."
            )
        return found

    def _create(self) -> None:
        # SQLite does not wait for a busy file when it changes the journal mode.
        with (self.folder / "store.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self._format() == 0:
                tables = "".join(path.read_text() for path in sorted(SCHEMA.glob("*.sql")))
                self.db.execute("PRAGMA journal_mode = WAL")
                self.db.executescript(f"BEGIN; {tables} PRAGMA user_version = {FORMAT}; COMMIT;")
