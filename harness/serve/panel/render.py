"""Templates, and the filters that they use. Every value is escaped."""

import re
import shlex
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from harness.loop.digest import in_order
from harness.reports import figures
from harness.reports.excerpts import shorten
from harness.reports.markup import Html
from harness.serve.panel.language import translate

UNKNOWN = "–"
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"_": _phrase, "link": _link}
    environment.filters |= {
        "word": _word,
        "prose": _prose,
        "diff": lambda text: Markup(Html().block(text, "diff")),
        "shorten": shorten,
        "quoted": shlex.quote,
        "in_order": in_order,
        "when": _or_unknown(_when),
        "amount": _or_unknown(figures.amount),
        "percent": _or_unknown(figures.percent),
        "signed": _or_unknown(figures.signed),
        "dollars": _or_unknown(figures.dollars),
    }
    for name in environment.list_templates():
        environment.get_template(name)  # So that no visit waits for compiling.
    return environment


@pass_context
def _link(
    context: Context, path: str, kept: Mapping[str, str] | None = None, /, **query: object
) -> str:
    """Names and ids are any text, so they go in the query and never in the path."""
    given = {**(kept or {}), **query}
    return f"{context['base']}{path}?{urlencode(given, errors='replace')}".removesuffix("?")


@pass_context
def _phrase(context: Context, phrase: str, **values: object) -> Markup:
    return _prose(translate(context["language"], phrase)).format(**values)


@pass_context
def _word(context: Context, name: str) -> str:
    """A state, a verdict or the name of a field."""
    return translate(context["language"], name.replace("_", " "))


def _prose(text: str) -> Markup:
    """Text with its `code spans` set as code."""
    return Markup(CODE_SPAN.sub(r"<code>\2</code>", str(escape(text))))


def _or_unknown(write: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: UNKNOWN if value is None else write(value)


def _when(at: float | str | datetime) -> str:
    """In this machine's time zone. A source may give any text as its time."""
    try:
        moment = datetime.fromisoformat(at) if isinstance(at, str) else at
        if not isinstance(moment, datetime):
            moment = datetime.fromtimestamp(moment, UTC)
        return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment.tzinfo else str(at)
    except ValueError, OverflowError, OSError:
        return str(at)
