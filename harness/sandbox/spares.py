"""Copies of large folders that serve again, so that only what differs is written.

A copy has one user at a time. It leaves the shelf and returns by a rename, so no two probes share
one, and one whose probe is killed goes with that probe's temporary folder.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from harness.sandbox.folders import is_real_folder, open_up, remove_tree, walk

FOLDER = "folder"
MOST_SHELVED = 8
# The clock that dates files advances at least this often on the usual file systems.
TICK_SECONDS = 0.011

Labels = Mapping[str, str]
"""By path: FOLDER, or a text that changes whenever the file's content should."""


class Spare:
    def __init__(self, folder: Path, kind: str, shelf: Path | None) -> None:
        """`folder` is empty and temporary. A shelved copy of the same kind takes its place."""
        self.folder, self.kind, self._shelf = folder, kind, shelf
        self.files = folder / "files"
        self._record = folder / "stamps.json"
        self._stamps: dict[str, str] = {}
        for place in shelf.glob(f"*-{kind}") if shelf else ():
            with suppress(OSError):  # another probe took it, or it is on another file system
                place.rename(folder)
                break
        with suppress(OSError, ValueError):
            self._stamps = json.loads(self._record.read_bytes())

    def strip(self, wanted: Labels) -> list[str]:
        """Remove all that is unwanted or was touched since `seal`. Returns what is now missing."""
        if not is_real_folder(self.files):
            self.files.unlink(missing_ok=True)
            self.files.mkdir()
        missing = dict(wanted)
        for name, entry in walk(open_up(self.files)):
            label, is_folder = wanted.get(name), entry.is_dir(follow_symlinks=False)
            if is_folder and label == FOLDER:
                open_up(Path(entry))
                del missing[name]
            elif label and self._stamps.get(name) == _stamp(label, os.lstat(entry)):
                del missing[name]
            elif is_folder:
                remove_tree(Path(entry))
            else:
                Path(entry).unlink()
        self._stamps = {n: s for n, s in self._stamps.items() if n in wanted and n not in missing}
        return list(missing)

    def seal(self, wanted: Labels, written: Iterable[str]) -> None:
        """Vouch for the files that were just written."""
        time.sleep(TICK_SECONDS)
        self._record.touch()
        now = self._record.stat().st_ctime_ns
        for name in written:
            status = os.lstat(f"{self.files}/{name}")
            # A second write within the same tick would leave no trace.
            if wanted[name] != FOLDER and status.st_ctime_ns < now:
                self._stamps[name] = _stamp(wanted[name], status)

    def shelve(self) -> None:
        """The oldest copies make room, and go with this one's temporary folder."""
        if shelf := self._shelf:
            with suppress(OSError):  # keeping a copy only saves time
                shelf.mkdir(parents=True, exist_ok=True)
                (shelf / "lock").touch()  # dates the shelf, so it is dropped as a template is
                self._record.write_text(json.dumps(self._stamps))
                self.folder.rename(shelf / f"{time.time_ns()}-{self.kind}")
                for oldest in sorted(shelf.glob("*-*"))[:-MOST_SHELVED]:
                    oldest.rename(self.folder.with_name(oldest.name))


def _stamp(label: str, status: os.stat_result) -> str:
    # A program can set a file's modification time back, but not its change time.
    return f"{label} {status.st_ino} {status.st_size} {status.st_ctime_ns}"
