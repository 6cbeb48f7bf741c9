"""What live sessions are told: small files that the learning systems write and the hook reads.

The hook cannot afford to open the store, nor even to import `pathlib`, so paths here are text.
"""

import os
import time
from contextlib import suppress

Root = str | os.PathLike[str]

MAILBOX = ".harness/mailbox"
NOTICE_CHARS = 600
NOTICE_SECONDS = 7 * 24 * 3600
"""An older notice is no longer news. The journal keeps what it said."""


def set_context(root: Root, name: str, text: str) -> None:
    """Literal text that a session gets at its start, and again once it changes. "" removes it."""
    _set(root, f"context/{name}", text)


def contexts(root: Root) -> dict[str, str]:
    texts = {name: read(root, f"context/{name}") for name in names(root, "context")}
    return {name: text for name, text in texts.items() if text}


def post_notice(root: Root, text: str) -> None:
    """One line, shown once, in the next live session that speaks."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    _set(root, f"notices/{next_name()}", line[:NOTICE_CHARS])


def take_notices(root: Root) -> list[str]:
    taken = []
    for name in names(root, "notices"):
        with suppress(OSError):
            path = path_of(root, f"notices/{name}")
            text, age = read(root, f"notices/{name}"), time.time() - os.path.getmtime(path)
            os.unlink(path)  # Of two sessions that have read it, only one can remove it.
            if text and age < NOTICE_SECONDS:
                taken.append(text)
    return taken


def set_skill_note(root: Root, skill: str, text: str) -> None:
    """What follows every load of the skill. "" removes it."""
    _set(root, f"skills/{file_name(skill)}", text)


def skill_note(root: Root, skill: str) -> str:
    return read(root, f"skills/{file_name(skill)}") or ""


def answer_load(root: Root, call_id: str, text: str) -> None:
    """The whole note for one load, in place of the standing one. "" ends the wait and keeps it."""
    write(root, f"answers/{file_name(call_id)}", text)


def load_answer(root: Root, call_id: str) -> str | None:
    return read(root, f"answers/{file_name(call_id)}")


def set_skill_wait(root: Root, milliseconds: int) -> None:
    """How long the hook waits for `answer_load`. With 0 it never does."""
    _set(root, "skill-wait", str(milliseconds or ""))


def skill_wait(root: Root) -> float:
    """In seconds."""
    return int(read(root, "skill-wait") or 0) / 1000


def path_of(root: Root, name: str) -> str:
    return os.path.join(root, MAILBOX, name)


def create(root: Root) -> None:
    if not os.path.isdir(folder := path_of(root, "")):
        from pathlib import Path

        from harness.store.database import STORE_FOLDER, make_store_folder

        make_store_folder(Path(root, STORE_FOLDER))
        os.makedirs(folder, mode=0o700, exist_ok=True)  # Prompts wait here.


def read(root: Root, name: str) -> str | None:
    try:
        with open(path_of(root, name), encoding="utf-8") as file:
            return file.read()
    except OSError, ValueError:
        return None


def write(root: Root, name: str, text: str) -> None:
    """A reader sees the old text or the new, never a part."""
    path = path_of(root, name)
    if not os.path.isdir(folder := os.path.dirname(path)):
        create(root)
        os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/.{next_name()}", "w", encoding="utf-8", errors="replace") as draft:
        draft.write(text)
    os.replace(draft.name, path)


def remove(root: Root, name: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path_of(root, name))


def names(root: Root, folder: str) -> list[str]:
    """Of the finished files in a folder, in order."""
    try:
        return sorted(name for name in os.listdir(path_of(root, folder)) if name[0] != ".")
    except OSError:
        return []


def file_name(key: str) -> str:
    """A safe name for a key that a host or a model chose. No real one is long enough to be cut."""
    return key.encode(errors="replace")[-120:].hex() or "-"


def next_name() -> str:
    """Unique among processes, and in the order of time."""
    return f"{time.time_ns():020}-{os.urandom(4).hex()}"


def _set(root: Root, name: str, text: str) -> None:
    if not text:
        remove(root, name)
    elif read(root, name) != text:
        write(root, name, text)
