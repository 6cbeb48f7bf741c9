"""A new description: the rules that it must meet, and a file in which nothing else has moved."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, ScalarNode
from ruamel.yaml.error import YAMLError

from harness.skills.edits.document import Document
from harness.skills.edits.refusal import Refusal

SHORTEST, LONGEST = 40, 500
KEPT_SHARE = 0.6
FOLDED_WIDTH = 100
# Words, and single characters of Chinese, Japanese and Korean.
TOKEN = re.compile(r"[a-z0-9]{2,}|[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af]")
BLOCK = re.compile(r"([^\n]*\n(?:[ \t]*\r?\n)*)( *).*?((?:[ \t]*\r?\n)*[ \t]*)\Z", re.DOTALL)


def with_description(data: bytes, description: str, *, removes_claim: bool = False) -> bytes:
    """Raises Refusal. `removes_claim` lets it drop more of the old words."""
    document = Document.read(data)
    description = _valid(description, document.skill.description, removes_claim)
    old = document.frontmatter
    node = _description_node(old)
    start, end = node.start_mark.index, node.end_mark.index
    for written in _spellings(description, node.style, old[start:end], document.newline):
        new = old[:start] + written + old[end:]
        edited = (document.opening + new + document.rest).encode()
        if _only_it_changed(document, edited, description):
            return edited
    raise Refusal("unsafe-frontmatter", "The description cannot change without other values.")


def _valid(written: str, old: str, removes_claim: bool) -> str:
    new = " ".join(written.split())
    if re.search(r"\n\s*\n", written.strip()) or not new.isprintable():
        raise Refusal("not-one-paragraph", "A description is one paragraph of printable text.")
    if not SHORTEST <= len(new) <= LONGEST:
        raise Refusal(
            "too-short" if len(new) < SHORTEST else "too-long",
            f"The description has {len(new)} characters, and must have {SHORTEST} to {LONGEST}.",
        )
    if new == " ".join(old.split()):
        raise Refusal("unchanged", "The description is the present one.")
    before, after = (set(TOKEN.findall(text.lower())) for text in (old, new))
    if not removes_claim and len(before & after) < KEPT_SHARE * len(before):
        raise Refusal(
            "too-different",
            f"It keeps {len(before & after)} of the old description's {len(before)} words, under "
            f"{KEPT_SHARE:.0%}, and names no case that shows a claim to be false.",
        )
    return new


def _description_node(frontmatter: str) -> Any:
    try:
        fields = YAML(typ="base", pure=True).compose(frontmatter).value
        _fields(frontmatter)
    except (YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", "it is nested too deeply")
        raise Refusal(
            "unsafe-frontmatter", f"The frontmatter is not valid YAML ({cause}). Quote its values."
        ) from None
    node = next((value for key, value in fields if key.value == "description"), None)
    if not isinstance(node, ScalarNode) or frontmatter[node.start_mark.index] in "&!":
        raise Refusal("unsafe-frontmatter", "The description has an anchor, an alias or a tag.")
    return node


def _spellings(text: str, style: str | None, old: str, newline: str) -> Iterator[str]:
    """In the old value's style. Plain text is followed by double quotes, which YAML may need."""
    if style in ("|", ">") and (block := BLOCK.match(old)):
        header, indent, ending = block.groups()
        lines = [text]
        if style == ">":
            width = FOLDED_WIDTH - len(indent)
            lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        yield header + newline.join(indent + line for line in lines) + ending
    elif style == "'":
        yield "'" + text.replace("'", "''") + "'"
    else:
        if not style:
            yield text
        yield json.dumps(text, ensure_ascii=False)


def _only_it_changed(old: Document, edited: bytes, description: str) -> bool:
    """By a strict YAML parser, and as hosts read it."""
    try:
        new = Document.read(edited)
        before, after = _fields(old.frontmatter), _fields(new.frontmatter)
        typed = YAML(typ="safe", pure=True).compose(new.frontmatter).value
    except Refusal, YAMLError, RecursionError:
        return False
    is_text = all(value.tag.endswith(":str") for key, value in typed if key.value == "description")
    before.pop("description")
    return (
        is_text
        and str(after.pop("description", "")).rstrip("\n") == description == new.skill.description
        and before == after
        and (old.rest, old.skill.name) == (new.rest, new.skill.name)
        and len(new.skill.problems) <= len(old.skill.problems)
    )


def _fields(frontmatter: str) -> dict[str, Any]:
    return dict(YAML(typ="base", pure=True).load(frontmatter))
