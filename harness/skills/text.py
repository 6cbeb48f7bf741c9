"""Bounded text and numbers. What a model writes is cut to fit, never refused for its size."""

import math
import re
from collections.abc import Callable, Mapping

from pydantic import BeforeValidator

from harness.reports.excerpts import shorten

CUT = "\n[…]\n"
WIDE_CHARACTER = re.compile(r"[\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef]")


def line(text: str, limit: int) -> str:
    """One line, with no control characters."""
    text = text[: limit * 20]
    if not text.isprintable():
        text = "".join(char for char in text if char.isprintable() or char.isspace())
    return shorten(" ".join(text.split()), limit)


def head_and_tail(text: str, limit: int) -> str:
    tail = limit // 3
    return text if len(text) <= limit else text[: limit - tail - len(CUT)] + CUT + text[-tail:]


def first_lines(lines: list[str], limit: int) -> list[str]:
    """As many as fit in `limit` characters when they are joined."""
    while len("\n".join(lines)) > limit:
        lines = lines[:-1]
    return lines


def sharing(parts: Mapping[str, str], room: int, fit: Callable[[str, str, int], str]) -> str:
    """The parts that hold text, a line apart. What a short one leaves goes to the longer ones.

    `fit` is given a part's name, its text and the characters that it may take.
    """
    fitted, waiting = {}, sorted(filter(parts.get, parts), key=lambda name: len(parts[name]))
    for done, name in enumerate(waiting):
        fitted[name] = fit(name, parts[name], room // (len(waiting) - done) - 1)
        room -= len(fitted[name]) + 1
    return "\n".join(fitted[name] for name in parts if name in fitted)


def estimate_tokens(text: str) -> int:
    """Four characters to a token, but one for each Chinese, Japanese or Korean character."""
    narrow, wide = WIDE_CHARACTER.subn("", text)
    return wide + math.ceil(len(narrow) / 4)


def number(value: object) -> float | None:
    try:
        found = float(str(value))
    except ValueError:
        return None
    return found if math.isfinite(found) else None


def clipped(limit: int) -> BeforeValidator:
    """For a field of text. Anything else, such as null, becomes empty."""
    return BeforeValidator(lambda value: line(value, limit) if isinstance(value, str) else "")


def clipped_list(count: int, limit: int) -> BeforeValidator:
    def clip(value: object) -> list[str]:
        items = value if isinstance(value, list) else [value]
        lines = (line(item, limit) for item in items if isinstance(item, str))
        return [text for text in lines if text][:count]

    return BeforeValidator(clip)


def clamped(most: float, default: float | None) -> BeforeValidator:
    """For a number from 0 to `most`."""
    return BeforeValidator(
        lambda value: default if (found := number(value)) is None else min(max(found, 0), most)
    )
