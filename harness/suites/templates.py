"""Templates over a row's fields: Jinja, sandboxed and strict. A field's text is never rendered."""

import json
import re
from collections.abc import Mapping
from functools import cache, lru_cache, partial
from typing import Any

from harness.config.check_kinds import as_text
from harness.config.files import suggest

_FIELD = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
_EXPRESSION = re.compile(r"\{\{[^-+]((?!\}\}).)*\}\}", re.DOTALL)
_FIRST_NAME = re.compile(r"\{\{[-\s(]*([^\W\d]\w*)|\{%")
_MORE_THAN_FIELDS = re.compile(r"\{[{%]|\{#.*#\}", re.DOTALL)
ROW = "row"


class TemplateError(Exception):
    """The cause and the fix. Whoever renders adds the place."""


def to_text(value: Any) -> str:
    """A field as text. A null one has none."""
    if type(value) is str:
        return value
    if value is None:
        raise TemplateError("a field that it uses is null. Fill it in, or write `field or ''`")
    return as_text(value)


def names_in(text: str) -> list[str]:
    """The name that each `{{` starts with, and "" for each `{%`. Cheap, and never fails."""
    return _FIRST_NAME.findall(text)


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        # Most templates only insert fields. That needs no Jinja, and is ten times as fast.
        self._pieces = _FIELD.split(text)
        self._jinja: Any = None
        self._expression: Any = None
        self.names = frozenset(self._pieces[1::2])
        """The fields that it may read."""
        if _MORE_THAN_FIELDS.search(" ".join(self._pieces[::2])):
            self._compile()
        self._unfilled = "".join(self._pieces[::2]) if self.names and not self._jinja else None
        self._field = self._pieces[1] if _FIELD.fullmatch(text) else None

    def value(self, fields: Mapping[str, Any]) -> Any:
        """Like `render`, but a template that is one expression keeps its list or number."""
        if self._field and self._field in fields:
            return fields[self._field]
        return self._evaluate(self._expression, fields) if self._expression else self.render(fields)

    def render(self, fields: Mapping[str, Any]) -> str:
        if self._jinja:
            return str(self._evaluate(self._jinja.render, fields))
        pieces = self._pieces.copy()
        for at in range(1, len(pieces), 2):
            if pieces[at] not in fields:
                raise missing_field(pieces[at], fields)
            pieces[at] = to_text(fields[pieces[at]])
        return "".join(pieces)

    def is_unfilled(self, rendered: object) -> bool:
        """Whether every field that went into this rendering was empty."""
        return rendered == self._unfilled

    def _compile(self) -> None:
        from jinja2 import TemplateSyntaxError, meta, nodes

        environment = _environment()
        try:
            tree = environment.parse(self.text)
            self._jinja = environment.from_string(self.text)
        except (TemplateSyntaxError, RecursionError) as error:
            raise TemplateError(
                f"not a valid template: {error}. Write a field with spaces in its name as "
                '{{ row["first name"] }}, and literal braces inside {% raw %}...{% endraw %}'
            ) from None
        if _EXPRESSION.fullmatch(self.text) and not self.text.endswith("-}}"):
            self._expression = environment.compile_expression(self.text[2:-2], False)
        self.names = frozenset(meta.find_undeclared_variables(tree))
        if ROW in self.names:
            self.names |= {str(node.value) for node in tree.find_all(nodes.Const)}
            self.names |= {node.attr for node in tree.find_all(nodes.Getattr)}

    def _evaluate(self, function: Any, fields: Mapping[str, Any]) -> Any:
        from jinja2 import Undefined, UndefinedError

        try:
            value = function({ROW: fields, **fields})
            return str(value) if isinstance(value, Undefined) else value
        except UndefinedError as error:
            raise TemplateError(f"{error}. The fields are {', '.join(fields)}") from None
        except Exception as error:  # a template is a small program, and can raise anything
            raise TemplateError(str(error)) from None


@lru_cache(maxsize=1024)
def template(text: str) -> Template:
    return Template(text)


def missing_field(name: str, fields: Mapping[str, Any]) -> TemplateError:
    hint = suggest(name, fields)
    nearest = f" {hint}" if hint.endswith("?") else ""
    return TemplateError(f"no field `{name}`.{nearest} The fields are {', '.join(fields)}")


@cache
def _environment() -> Any:
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Environment(ImmutableSandboxedEnvironment):
        def getattr(self, obj: Any, attribute: str) -> Any:
            # So that `order.items` is the data, not the method of every dict.
            if isinstance(obj, dict) and attribute in obj:
                return obj[attribute]
            return super().getattr(obj, attribute)

    environment = Environment(
        undefined=StrictUndefined, finalize=to_text, keep_trailing_newline=True
    )
    del environment.filters["random"], environment.globals["lipsum"]  # a task never varies
    environment.filters |= {"load": json.loads, "dump": partial(json.dumps, ensure_ascii=False)}
    return environment
