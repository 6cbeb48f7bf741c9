"""What a promptfoo file points to: `file://` paths, `$ref` and its prompts."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.config.check_kinds import as_list
from harness.config.yaml_document import Document
from harness.errors import UserError
from harness.suites.documents import DOCUMENTS, parse_json, read_document
from harness.suites.foreign.assertions import is_code_file
from harness.suites.reading import Reading
from harness.suites.rows import format_of

_PROMPT_FILE = re.compile(r"file://.+|[^\s{]+\.(txt|md|j2|json|ya?ml|py|[cm]?js|ts)(:\w+)?")


def expect[T](value: Any, kind: type[T], what: str, source: str) -> T:
    if not isinstance(value, kind):
        shape = "list" if kind is list else "mapping"
        raise UserError(f"{source}: {what} is {value!r:.60}. Write it as a {shape}.")
    return value


@dataclass(frozen=True)
class Files:
    folder: Path
    reading: Reading
    config: Document

    def value(self, value: Any, source: str) -> Any:
        """The value, or what it points to."""
        if isinstance(value, dict) and "$ref" in value:
            return self._referenced(str(value["$ref"]), source)
        if isinstance(value, str) and value.startswith("file://"):
            return self.load(value, source)
        return value

    def listed(self, value: Any, source: str) -> list[Any]:
        """A list, however it is given, with what its items point to in their place."""
        value = self.value(value, source)
        items = [self.value(item, source) for item in _items(value)]
        return [item for each in items for item in _items(each)]

    def load(self, reference: str, source: str) -> Any:
        path, *others = self.matching(reference, source)
        if others:
            raise UserError(f"{source}: {reference} matches several files. Name one.")
        if format_of(path) in DOCUMENTS:
            return read_document(path, self.reading.name(path)).data
        return self.reading.text(path, source).strip()

    def matching(self, reference: str, source: str) -> list[Path]:
        pattern = reference.removeprefix("file://")
        if "://" in pattern or is_code_file(f"file://{pattern}"):
            raise UserError(
                f"{source}: {reference} is code or an address, which is not supported. Save what "
                "it gives as a file. For a prompt, write a suite file with `tasks` and `input`."
            )
        matches = sorted(glob.glob(pattern, root_dir=self.folder, recursive=True))  # noqa: PTH207
        return [self.reading.claim(self.folder / match, source) for match in matches or [pattern]]

    def first_prompt(self, prompts: Any) -> str | list[dict[str, Any]] | None:
        """A template, or chat messages that hold templates."""
        source = self.config.source("prompts")
        entries = list(prompts) if isinstance(prompts, dict) else _items(prompts)
        if not entries:
            return None
        prompt = entries[0]
        if isinstance(prompt, dict):
            prompt = prompt.get("raw") or prompt.get("id")
        others = entries[1:]
        if isinstance(prompt, str) and _PROMPT_FILE.fullmatch(prompt):
            path, *more_files = self.matching(prompt, source)
            text = self.reading.text(path, source)
            prompt, *more = re.split(r"(?m)^---$", text) if path.suffix == ".txt" else [text]
            prompt = (
                self.load(str(path), source) if path.suffix in DOCUMENTS[:2] else prompt.strip()
            )
            others += more_files + more
        if others:
            self.reading.note(
                "It has several prompts, and the first is the input. To choose another, write a "
                "suite file with `tasks` and `input`."
            )
        return chat_messages(prompt) or str(prompt)

    def _referenced(self, reference: str, source: str) -> Any:
        file, _, pointer = reference.partition("#")
        value = self.load(file, source) if file else self.config.data
        for step in filter(None, pointer.split("/")):
            if not isinstance(value, dict) or step not in value:
                raise UserError(f"{source}: `$ref: {reference}` points to nothing. Correct it.")
            value = value[step]
        return value


def _items(value: Any) -> list[Any]:
    return [] if value is None else as_list(value)


def chat_messages(prompt: Any) -> list[dict[str, Any]] | None:
    if isinstance(prompt, str):
        try:
            prompt = parse_json(prompt)
        except ValueError:
            return None
    is_chat = isinstance(prompt, list) and all(isinstance(m, dict) and "role" in m for m in prompt)
    return prompt if is_chat else None
