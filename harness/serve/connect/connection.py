"""`harness connect` and `harness disconnect`."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.config.files import suggest
from harness.errors import UserError
from harness.probing.project import Project
from harness.serve.connect import documents
from harness.serve.connect.documents import Edit, Undo
from harness.serve.connect.hosts import LIVE_HOSTS, LiveHost
from harness.serve.connect.links import link_skills
from harness.serve.connect.record import Connection
from harness.serve.connect.wiring import Wiring
from harness.serve.sessions import record_of
from harness.serve.upkeep import refresh
from harness.store import mailbox
from harness.store.database import STORE_FOLDER
from harness.store.locks import in_turn


@dataclass(frozen=True)
class FileChange:
    path: Path
    action: Literal["created", "changed", "unchanged", "restored", "removed"]
    entries: str = ""
    """Ours, as they would stand in an empty file. The rest of a host's settings may hold keys."""


@dataclass(frozen=True)
class Changes:
    host: str
    files: list[FileChange]
    skills_folder: Path
    note: str = ""


def connect(project: Project, host: str, *, dry_run: bool = False) -> Changes:
    live, root = _find(host), project.root
    record = Connection.load(root, host) or _new_record(project, live)
    if record.home != live.home:
        raise UserError(
            f"{host} is connected with its home at {record.home}, not {live.home}. "
            f"Run `harness disconnect {host}` first."
        )
    changes, texts = [], {}
    for edit in live.edits(Wiring(project, host), record.home):
        old = documents.read(edit.path)
        new = edit.apply(edit.add, old)
        if new == old:
            changes.append(FileChange(edit.path, "unchanged"))
            continue
        _require_writable(edit.path)
        record.undo[edit.path] = Undo.between(_without_ours(edit, old, record), new)
        texts[edit.path] = new
        ours = edit.apply(edit.add, None)
        changes.append(FileChange(edit.path, "created" if old is None else "changed", ours))
    if not dry_run:
        with in_turn(root / STORE_FOLDER, "connect"):
            _install(project, host, record, texts)
    return Changes(host, changes, record.skills_folder, live.note)


def disconnect(project: Project, host: str) -> Changes:
    live, root = _find(host), project.root
    record = Connection.load(root, host) or _new_record(project, live)
    edits = live.edits(Wiring(project, host), record.home)
    olds = [documents.read(edit.path) for edit in edits]
    news = [_without_ours(edit, old, record) for edit, old in zip(edits, olds, strict=True)]
    changes = []
    for edit, old, new in zip(edits, olds, news, strict=True):
        if old is None or new == old:
            changes.append(FileChange(edit.path, "unchanged"))
            continue
        documents.write(edit.path, new)
        exact = edit.path in record.undo and record.undo[edit.path].fits(old)
        action: Literal["restored", "changed"] = "restored" if exact else "changed"
        changes.append(FileChange(edit.path, "removed" if new is None else action))
    Path(record_of(root, host)).unlink(missing_ok=True)
    link_skills(project, leaving=[record.skills_folder])
    for folder in sorted(record.made_folders, reverse=True):
        with suppress(OSError):  # It has come to hold something else.
            folder.rmdir()
    return Changes(host, changes, record.skills_folder)


def _find(host: str) -> LiveHost:
    if host not in LIVE_HOSTS:
        raise UserError(f"`{host}` is no host. {suggest(host, LIVE_HOSTS)}")
    return LIVE_HOSTS[host]


def _new_record(project: Project, live: LiveHost) -> Connection:
    return Connection(home=live.home, skills_folder=project.repo.top / live.kind.skills_folder)


def _install(project: Project, host: str, record: Connection, texts: dict[Path, str]) -> None:
    """The record comes first, so that whatever is done before a crash can be undone."""
    needed = [record.skills_folder, *(path.parent for path in texts)]
    missing = {each for folder in needed for each in (folder, *folder.parents) if not each.exists()}
    record.made_folders = sorted({*record.made_folders, *missing})
    record.save(project.root, host)
    mailbox.create(project.root)
    # A host notices a new skill without a restart only in a folder that was there at its start.
    record.skills_folder.mkdir(parents=True, exist_ok=True)
    link_skills(project)
    for path, text in texts.items():
        documents.write(path, text)
    refresh(project)


def _without_ours(edit: Edit, text: str | None, record: Connection) -> str | None:
    """The earlier bytes, or, if the file has been edited since, the file less our entries."""
    if text is None:
        return None
    undo = record.undo.get(edit.path)
    if undo and undo.fits(text):
        return undo.restore(text)
    rest = edit.apply(edit.remove, text)
    return None if undo and not undo.existed and rest.strip() in ("", "{}", "[]") else rest


def _require_writable(path: Path) -> None:
    folder = next(each for each in path.resolve().parents if each.exists())
    if not os.access(folder, os.W_OK):
        raise UserError(f"{folder} cannot be written, so nothing was changed. Check its owner.")
