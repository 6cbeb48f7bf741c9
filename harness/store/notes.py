"""The dated lines that people read under .harness/."""

from datetime import UTC, datetime
from pathlib import Path

from harness.masking import Masker
from harness.store.database import STORE_FOLDER, make_store_folder

LESSONS = "lessons.md"
JOURNAL = "journal.md"


def append_note(root: Path, name: str, text: str) -> None:
    make_store_folder(root / STORE_FOLDER)
    with (root / STORE_FOLDER / name).open("a", encoding="utf-8") as file:
        file.write(f"- {datetime.now(UTC):%Y-%m-%d %H:%M} {_line(text)}\n")


def note_once(root: Path, name: str, event: str, details: str = "") -> None:
    """For work that is done again after a kill. `event` must be unique: name a commit in it."""
    if not is_noted(root, name, event):
        append_note(root, name, f"{event} {details}")


def is_noted(root: Path, name: str, event: str) -> bool:
    return any(_line(event) in line for line in read_notes(root, name))


def read_notes(root: Path, name: str) -> list[str]:
    path = root / STORE_FOLDER / name
    return path.read_text("utf-8", errors="replace").splitlines() if path.exists() else []


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old file or the new, never a part. One writer at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def _line(text: str) -> str:
    return " ".join(Masker().text(text).split())
