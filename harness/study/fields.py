"""What the inbox's formats and the agent's tools ask of their fields."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from harness.config.files import validate

MOST_SOURCES = 24


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank; give it some text")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]
SourceIds = Annotated[list[str], Field(min_length=1, max_length=MOST_SOURCES)]


def at_most(length: int) -> Any:
    return Field(max_length=length)


def parse_time(text: str) -> datetime:
    """An ISO 8601 time. One with no zone is UTC."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r:.60} is no time; write it as 2026-03-01T09:00:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def write_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat("T", "milliseconds")[:-6] + "Z"


def checked[T: BaseModel](model: type[T], data: object) -> T:
    """The data as the model, or a UserError that names each field by its path."""

    def path(*steps: str | int) -> str:
        written = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps)
        return written.lstrip(".") or "input"

    return validate(model, data, path)
