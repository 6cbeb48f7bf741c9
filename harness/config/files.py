"""Reading the files that people write, with errors that name the line, the cause and the fix."""

import difflib
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from harness.config.yaml_document import parse_yaml
from harness.errors import UserError

MAX_FILE_BYTES = 256 * 2**20
MAX_SETTINGS_BYTES = 2**20
MAX_PROBLEMS_SHOWN = 5

_PLAINER = {
    "model_type": "should be a mapping of keys to values",
    "dict_type": "should be a mapping of keys to values",
    "list_type": "should be a list, such as [a, b]",
    "string_type": "should be text; put it in quotes",
    "float_parsing": "should be a plain number, with no unit or % sign",
    "int_parsing": "should be a whole number, with no unit",
    "bool_parsing": "should be true or false",
}
# A pair, an escaped backslash, or else half a pair, which is the group.
_SURROGATES = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|\\|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)


def read_bytes(path: Path, name: str | None = None) -> bytes:
    """The file's content, unpacked when its name ends in .gz."""
    name = name or str(path)
    try:
        if path.is_dir():
            raise UserError(f"{name} is a folder. Name a file.")
        if not path.is_file():
            raise UserError(f"{name}: no such file. Check the path.")
        require_size(path.stat().st_size, name)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{name}: cannot be read: {error}.") from None
    require_size(len(data), name)
    return data


def require_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(
            f"{name}: holds more than the limit of {MAX_FILE_BYTES >> 20} MB. Split it."
        )


def read_text(path: Path, name: str | None = None, encoding: str | None = None) -> str:
    return decode(read_bytes(path, name), name or str(path), encoding)


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """UTF-8, UTF-16 or UTF-32 as text with Unix line ends. No other encoding is guessed."""
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UserError(
            f"{name}, line {line}: the byte 0x{error.object[error.start]:02x} is not valid in the "
            f"{error.encoding.upper()} encoding. Save the file as UTF-8."
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def whole_characters(json_text: str) -> str:
    """JSON can escape half of a surrogate pair, which is no text. It becomes U+FFFD."""
    if "\\ud" not in json_text and "\\uD" not in json_text:
        return json_text
    return _SURROGATES.sub(lambda found: r"\ufffd" if found[1] else found[0], json_text)


def load_settings[T: BaseModel](model: type[T], path: Path, name: str | None = None) -> T:
    return parse_settings(model, read_bytes(path, name), name or path.name)


def parse_settings[T: BaseModel](model: type[T], data: bytes, name: str) -> T:
    if len(data) > MAX_SETTINGS_BYTES:
        raise UserError(f"{name}: larger than the limit of 1 MB. Move long text into files.")
    document = parse_yaml(decode(data, name), name, settings=True)
    return validate(model, {} if document.data is None else document.data, document.source)


def validate[T: BaseModel](model: type[T], data: object, source: Callable[..., str]) -> T:
    """`source(*keys)` says where a value is written."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        lines = [f"{source(*problem['loc'])}: {_explain(model, problem)}" for problem in problems]
        raise UserError("\n".join(lines[:MAX_PROBLEMS_SHOWN])) from None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest of the known words, or else with all of them."""
    names = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean `{names[nearest[0]]}`?"
    return f"Choose from: {', '.join(names.values())}."


def _explain(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    location, kind = problem["loc"], problem["type"]
    key = ".".join(step for step in location if isinstance(step, str) and step[:1] != "[")
    if kind == "extra_forbidden":
        return f"unknown key `{key}`. {suggest(location[-1], _fields_at(model, location[:-1]))}"
    if kind == "missing":
        return f"`{key}` is missing. Add it."
    if kind == "value_error":
        return f"{problem['msg'].removeprefix('Value error, ').rstrip('.')}."
    wanted = _PLAINER.get(kind) or problem["msg"].split(" ", 1)[-1]
    field = _fields_at(model, location[:-1]).get(location[-1]) if location else None
    if field and field.examples:
        wanted = f"should be written like {field.examples[0]}"
    elif field and kind == "model_type":
        wanted += f". Its keys are {', '.join(_fields_at(model, location))}"
    return f"{f'`{key}`' if key else 'it'} is {problem['input']!r:.60}, but {wanted}."


def _fields_at(model: type[BaseModel], location: Iterable[int | str]) -> dict[str, FieldInfo]:
    for step in location:
        if field := model.model_fields.get(str(step)):
            model = _model_in(field.annotation) or model
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if inner := get_args(annotation):
        return next(filter(None, map(_model_in, inner)), None)
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation if is_model else None
