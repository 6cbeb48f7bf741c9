"""File work in folders whose content nobody vouches for. No link in them is ever followed."""

import os
import shutil
import stat
import subprocess
from collections.abc import Container, Iterator
from pathlib import Path, PurePosixPath

READ_CAP = 8 * 2**20
MOST_LINKS = 40


def walk(folder: Path, skip: Container[str] = ()) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each entry with its relative path, parents first. What cannot be listed is passed over."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(folder / prefix) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if entry.name not in skip:
                yield prefix + entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")


def remove_tree(path: Path) -> None:
    try:
        shutil.rmtree(path)
    except OSError, RecursionError:  # locked, very deep, or not a folder
        script = '[ -L "$1" ] || chmod -R u+rwX "$1"; rm -rf "$1"'
        subprocess.run(["/bin/sh", "-c", script, "sh", path], capture_output=True, check=False)


def is_real_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def make_folders(root: Path, relative: PurePosixPath) -> Path:
    """Real, writable folders all the way down. Whatever stands in their place is removed."""
    if relative.is_absolute() or ".." in relative.parts:
        raise ValueError(f"{relative} leads out of its folder")
    root.mkdir(exist_ok=True)  # an unconfined agent can remove it
    folder = open_up(root)
    for name in relative.parts:
        folder /= name
        if not is_real_folder(folder):
            folder.unlink(missing_ok=True)
            folder.mkdir()
        open_up(folder)
    return folder


def open_up(folder: Path) -> Path:
    if (mode := folder.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(mode | stat.S_IRWXU)
    return folder


def make_room(root: Path, relative: str) -> Path:
    """The path for a new file, with real folders above it and nothing in its place."""
    path = PurePosixPath(relative)
    target = make_folders(root, path.parent) / path.name
    if path.name in ("", ".."):
        raise ValueError(f"{relative} names no file")
    if is_real_folder(target):
        remove_tree(target)
    target.unlink(missing_ok=True)
    return target


def copy_file(source: Path, target: Path) -> None:
    """A link is copied as a link. A file keeps its time and mode, and its owner may write it."""
    shutil.copy2(source, target, follow_symlinks=False)
    if not (mode := target.lstat().st_mode) & stat.S_IWUSR:
        target.chmod(mode | stat.S_IWUSR)


def read_file(root: Path, relative: str, seen_as: str) -> bytes | None:
    """The start of a regular file. Links count only while they stay in root, known as `seen_as`."""
    pending, walked, links = list(PurePosixPath(relative).parts), list[str](), 0
    try:
        while pending:
            if pending[0] == "/":
                pending, walked = list(PurePosixPath(*pending).relative_to(seen_as).parts), []
            elif (name := pending.pop(0)) == "..":
                walked.pop()
            elif not (path := root.joinpath(*walked, name)).is_symlink():
                walked.append(name)
            elif (links := links + 1) > MOST_LINKS:
                return None
            else:
                pending[:0] = path.readlink().parts
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(root.joinpath(*walked), "rb", opener=lambda p, _: os.open(p, flags)) as file:
            return file.read(READ_CAP) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None
    except OSError, ValueError, IndexError:  # the last two: the path left root
        return None


def copy_small_tree(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
