"""A proposer's reply, and the tree that it gives."""

import io
import posixpath
import re
from typing import Any

from pydantic import BaseModel, Field

from harness.changes.arm import Arm
from harness.changes.guard import path_fault
from harness.changes.repository import EXECUTABLE, REGULAR, Entry
from harness.changes.resolve import Resolver
from harness.changes.tree import Tree, is_within
from harness.config.files import decode, parse_settings
from harness.config.harness import HARNESS_FILE, HarnessSettings
from harness.config.skill import SKILL_FILE
from harness.errors import UserError
from harness.probing.live_rows import LEARNED

DSH_PATCH = re.compile(r"\.patch\.ya?ml$")


class Row(BaseModel):
    id: str = Field(description="An existing row's id to rewrite it, or a new one.")
    text: str = Field(description="All of its text. Empty turns the row off.")


class FileEdit(BaseModel):
    path: str
    old: str = Field(default="", description="Text that occurs once. Empty writes the whole file.")
    new: str


class Draft(BaseModel):
    title: str = Field(default="", description="One imperative line.")
    reason: str = Field(default="", description="Why this should mend the finding.")
    rows: list[Row] = Field(default_factory=list)
    files: list[FileEdit] = Field(default_factory=list)
    tools: dict[str, bool] = Field(default_factory=dict, description="Tools to turn on or off.")
    cites: list[str] = Field(
        default_factory=list, description="Ids of the study notes it rests on."
    )


class Builder:
    """Makes as much of a draft as it can, so that every fault is found in one go."""

    def __init__(self, resolver: Resolver, commit: str, baseline: Arm) -> None:
        self._resolver, self._repo, self._commit = resolver, resolver.repo, commit
        self._baseline, self._tree = baseline, Tree(resolver.repo, commit)
        self._texts: dict[str, str] = {}
        self.faults: list[str] = []

    def build(self, draft: Draft) -> str:
        for edit in draft.files:
            try:
                self._edit(edit)
            except UserError as error:
                self.faults.append(str(error))
        try:
            self._edit_settings(draft)
        except UserError as error:
            self.faults.append(str(error))
        edits = {self._tree.real(path): self._entry(path) for path in self._texts}
        return self._repo.edit(self._commit, edits)

    def _edit(self, edit: FileEdit) -> None:
        path = edit.path.removeprefix("./")
        if fault := path_fault(self._resolver, path) or path_fault(
            self._resolver, self._tree.real(path)
        ):
            raise UserError(fault)
        text = self._text(path) if edit.old else ""
        old, new = (each.replace("\r\n", "\n") for each in (edit.old, edit.new))
        if old and (count := text.count(old)) != 1:
            raise UserError(f"`old` must occur once in {path}, and occurs {count} times.")
        self._texts[path] = text.replace(old, new)

    def _text(self, path: str) -> str:
        """Only the harness's files can be read, or an edit's faults would tell of the others."""
        if path in self._texts:
            return self._texts[path]
        if path not in self._baseline.files:
            raise UserError(f"{path} is not one of the harness's files.")
        return decode(self._repo.read(self._baseline.files[path]), path)

    def _entry(self, path: str) -> Entry:
        text, old = self._texts[path], self._baseline.files.get(path)
        if old and b"\r\n" in self._repo.read(old):
            text = text.replace("\n", "\r\n")
        mode = old.mode if old else EXECUTABLE if text.startswith("#!") else REGULAR
        return self._repo.store(text.encode(errors="replace"), mode)

    def _edit_settings(self, draft: Draft) -> None:
        """harness.yaml keeps its comments and its layout."""
        from ruamel.yaml import YAML
        from ruamel.yaml.util import load_yaml_guess_indent

        text = self._text(HARNESS_FILE)
        settings = parse_settings(HarnessSettings, text.encode(errors="replace"), HARNESS_FILE)
        yaml = YAML()
        yaml.preserve_quotes, yaml.width = True, 1 << 20
        data, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
        yaml.indent(mapping=2, sequence=indent or 2, offset=offset or 0)
        new_files = [path for path in self._texts if path not in self._baseline.files]
        _name_new_files(data, settings, new_files)
        for row in draft.rows:
            self._set_row(data, row)
        if draft.tools:
            _section(data, "tools", {}).update(draft.tools)
        if data != YAML().load(text):
            yaml.dump(data, written := io.StringIO())
            self._texts[HARNESS_FILE] = written.getvalue()

    def _set_row(self, data: Any, row: Row) -> None:
        rows = _section(data, "prompt", [])
        name = LEARNED + "-".join(re.findall(r"\w+", row.id.removeprefix(LEARNED)))
        known = next((each for each in rows if str(each["id"]) in (row.id, name)), None)
        if known is None:
            rows.append({"id": name, "text": row.text})
        elif not row.text.strip():
            known["disabled"] = True
        else:
            known.pop("disabled", None)
            if "file" in known:
                self._edit(FileEdit(path=known["file"], new=row.text.rstrip() + "\n"))
            else:
                known["text"] = row.text


def _section(data: Any, key: str, empty: object) -> Any:
    """A key with nothing after it is as good as absent."""
    if data.get(key) is None:
        data[key] = empty
    return data[key]


def _name_new_files(data: Any, settings: HarnessSettings, paths: list[str]) -> None:
    named = settings.named_paths
    for path in sorted(paths, key=lambda path: posixpath.basename(path) != SKILL_FILE):
        if is_within(path, named):
            continue
        if posixpath.basename(path) == SKILL_FILE:
            path = posixpath.dirname(path) or "."
            _section(data, "skills", []).append(path)
        elif settings.agent.kind == "dsh" and DSH_PATCH.search(path):
            _section(data["agent"], "patches", []).append(path)
        else:
            _section(data, "files", []).append(path)
        named.append(path)
