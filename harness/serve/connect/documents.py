"""A host's settings file: edited as data, and put back as bytes."""

import hashlib
import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, takewhile
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Self

import tomlkit
from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from harness.errors import UserError

Change = Callable[[Any], None]


@dataclass(frozen=True)
class Edit:
    """Our entries in one file. `add` and `remove` change the parsed document in place."""

    path: Path
    add: Change
    remove: Change

    def apply(self, change: Change, text: str | None) -> str:
        """The text is kept as it is when the change makes no difference."""
        load, dump = FORMATS[self.path.suffix]
        try:
            document = load(text or "")
            before = dump(document)
            change(document)
            after = dump(document)
        except (ValueError, YAMLError) as error:
            cause = " ".join(str(error).split())
        except TypeError, AttributeError, LookupError, RecursionError:
            cause = "it does not have the shape that the host expects"
        else:
            return text or "" if after == before else after
        raise UserError(f"{self.path}: {cause}. Nothing was changed. Correct the file first.")


class Undo(BaseModel):
    """The way back from one version of a file. Only what differs is kept: such files hold keys."""

    sha256: str
    existed: bool
    ranges: list[tuple[int, int, str]]
    """Each range of the new text that differs, with the old text."""

    @classmethod
    def between(cls, old: str | None, new: str) -> Self:
        before, after = (old or "").splitlines(keepends=True), new.splitlines(keepends=True)
        starts, ranges = [0, *accumulate(map(len, after))], []
        steps = SequenceMatcher(None, after, before).get_opcodes()
        for kind, first, last, old_first, old_last in steps:
            if kind != "equal":
                was = "".join(before[old_first:old_last])
                same = _same_start(was, new[starts[first] : starts[last]])
                ranges.append((starts[first] + same, starts[last], was[same:]))
        return cls(sha256=_sha256(new), existed=old is not None, ranges=ranges)

    def fits(self, text: str) -> bool:
        return _sha256(text) == self.sha256

    def restore(self, text: str) -> str | None:
        for start, end, old in reversed(self.ranges):
            text = text[:start] + old + text[end:]
        return text if self.existed else None


def read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Nothing was changed. Save it as UTF-8.") from None


def write(path: Path, text: str | None) -> None:
    """All at once, through a link if it is one, and with the mode that the file had."""
    path = path.resolve()
    if text is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}-", delete=False) as draft:
        draft.write(text.encode())
        if path.exists():
            os.fchmod(draft.fileno(), path.stat().st_mode)
    Path(draft.name).replace(path)


def table(document: Any, *keys: str) -> Any:
    """The mapping that the keys lead to, made where it is missing."""
    for key in keys:
        if key not in document:
            document[key] = {}
        document = document[key]
    return document


def drop(document: Any, *keys: str) -> None:
    """Remove the last key, and each mapping on the way that this leaves empty."""
    key, *deeper = keys
    if key not in document:
        return
    if deeper and document[key]:
        drop(document[key], *deeper)
        if document[key]:
            return
    elif deeper:
        return
    del document[key]


def _same_start(one: str, other: str) -> int:
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _dump_json(document: Any) -> str:
    """JavaScript cuts text in the middle of a surrogate pair, and such a half stays escaped."""
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace").decode()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    return yaml


def _dump_yaml(document: Any) -> str:
    if document:
        document.fa.set_block_style()
    _yaml().dump(document, text := io.StringIO())
    return text.getvalue()


FORMATS: dict[str, tuple[Callable[[str], Any], Callable[[Any], str]]] = {
    ".json": (
        lambda text: json.loads(text.removeprefix("\ufeff").strip() or "{}"),
        _dump_json,
    ),
    ".toml": (tomlkit.parse, tomlkit.dumps),
    ".yml": (lambda text: _yaml().load(text if text.strip() else "[]"), _dump_yaml),
}
