"""The kit: all that a worker needs for one run, sent to it once.

A worker mirrors the caller's paths below a folder of its own, so `../` in a suite still holds.
"""

import io
import os
import pickle
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.changes.arm import Arm
from harness.config.checks import code_file, paths_read
from harness.errors import UserError
from harness.suites.task import Task
from harness.trials.bench import Site

MOST_BYTES = 2**30

Judgement = tuple[str, float, str]
"""A row of the store's `judgements`."""


@dataclass(frozen=True)
class Kit:
    site: Site
    arms: Sequence[Arm]
    tasks: Sequence[Task]
    judgements: Sequence[Judgement]
    dry_run: bool


def pack(kit: Kit) -> bytes:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w|zst") as archive:
        _add_files(archive, kit)
    _Pickler(pickled := io.BytesIO()).dump(kit)
    return pickle.dumps((pickled.getvalue(), stream.getvalue()))


def unpack(packed: bytes, mirror: Path) -> Kit:
    pickled, files = pickle.loads(packed)
    with tarfile.open(fileobj=io.BytesIO(files), mode="r|zst") as archive:
        archive.extractall(mirror, filter="tar")
    kit: Kit = _Unpickler(pickled, mirror).load()
    for folder in {kit.site.root, *(task.suite.folder for task in kit.tasks)}:
        folder.mkdir(parents=True, exist_ok=True)
    return kit


def _add_files(archive: tarfile.TarFile, kit: Kit) -> None:
    size = 0

    def weigh(member: tarfile.TarInfo) -> tarfile.TarInfo:
        nonlocal size
        if (size := size + member.size) > MOST_BYTES:
            raise UserError(
                f"The arms, workspaces and check files pass 1 GiB at /{member.name}, which is the "
                "most that a worker is sent. Narrow `sources` in probe.yaml, or let the "
                "workspace's `setup` fetch large files."
            )
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    paths = {Path(os.path.normpath(path)) for path in _files(kit)}
    for path in sorted(paths):
        # A missing file is for the check that names it to report.
        if paths.isdisjoint(path.parents) and path.exists():
            archive.add(path.resolve(), str(path), filter=weigh)


def _files(kit: Kit) -> Iterator[Path]:
    yield from (arm.folder for arm in kit.arms)
    yield from kit.site.checked_out.values()
    with_code = set()
    for task in kit.tasks:
        yield from (source for source, _ in (task.workspace.files if task.workspace else ()))
        for check in task.checks:
            yield from paths_read(check, task.suite.folder)
            if check.kind == "python" and (code := code_file(check, task.suite.folder)):
                with_code.add(code.parent)
    yield from (module for folder in with_code for module in folder.glob("*.py"))


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        return str(value) if isinstance(value, Path) and value.is_absolute() else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, mirror: Path) -> None:
        super().__init__(io.BytesIO(pickled))
        self._mirror = mirror

    def persistent_load(self, path: str) -> Path:
        return self._mirror / path.lstrip("/")
