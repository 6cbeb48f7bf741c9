"""SKILL.md, in the Agent Skills format, read as leniently as hosts read it."""

import json
import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from harness.config.files import decode
from harness.digest import digest
from harness.errors import UserError

SKILL_FILE = "SKILL.md"
LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1024
LONGEST_COMPATIBILITY = 500
LONGEST_FRONTMATTER = 100_000

FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
VALID_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
PLAIN_VALUE = re.compile(r"^([\w-]+):[ \t]+([^\s\"'|>].*)$", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: str
    frontmatter: str
    problems: tuple[str, ...]
    """Where it departs from the format, though it loads."""
    when_to_use: str = ""
    """An optional second description, which some hosts show with the first."""

    @property
    def version(self) -> str:
        """A belief is tied to this, so an edited skill is not blamed for its old text."""
        return digest(self.description, self.when_to_use, self.body)[:16]


# Every arm of a probe holds nearly the same skills.
@lru_cache(maxsize=4096)
def parse_skill(data: bytes, path: str) -> Skill:
    """The skill in the file at `path`. Raises UserError for one that a host would pass over."""
    text = decode(data, path)
    match = FRONTMATTER.match(text)
    if not match:
        raise UserError(
            f"{path} has no frontmatter. Start it with `name:` and `description:` "
            "between two lines of ---."
        )
    fields, problems = _read_frontmatter(match[1], path)
    description = fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise UserError(f"{path} has no `description`. Add one that says when to use the skill.")
    folder = posixpath.dirname(path)
    name = fields.get("name")
    if not isinstance(name, str) or not name:
        name = posixpath.basename(folder)
        problems.append("it has no `name`, so its folder's name is used")
    problems += _beyond_limits(name, description.strip(), posixpath.basename(folder))
    if len(str(fields.get("compatibility", ""))) > LONGEST_COMPATIBILITY:
        problems.append(f"its `compatibility` is over {LONGEST_COMPATIBILITY} characters")
    body = text[match.end() :].strip()
    when = fields.get("when_to_use") or fields.get("whenToUse")
    when = when.strip() if isinstance(when, str) else ""
    return Skill(name, description.strip(), body, folder, match[1], tuple(problems), when)


def _read_frontmatter(text: str, path: str) -> tuple[dict[str, Any], list[str]]:
    if len(text) > LONGEST_FRONTMATTER:
        raise UserError(f"{path}: the frontmatter is over {LONGEST_FRONTMATTER:,} characters.")
    try:
        return _mapping(text), []
    except yaml.YAMLError, RecursionError:
        # Many published skills have an unquoted colon in a value, and hosts accept that.
        quoted = PLAIN_VALUE.sub(lambda m: f"{m[1]}: {json.dumps(m[2], ensure_ascii=False)}", text)
    try:
        return _mapping(quoted), ["its frontmatter is not valid YAML until its values are quoted"]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 2}" if mark else path
        cause = getattr(error, "problem", "it is nested too deeply")
        raise UserError(
            f"{place}: the frontmatter is not valid YAML ({cause}). Put the value in quotes."
        ) from None


def _mapping(text: str) -> dict[str, Any]:
    fields = yaml.load(text, yaml.BaseLoader)
    return fields if isinstance(fields, dict) else {}


def _beyond_limits(name: str, description: str, folder: str) -> list[str]:
    problems = []
    if len(name) > LONGEST_NAME or not VALID_NAME.fullmatch(name):
        problems.append(
            f"its name must be at most {LONGEST_NAME} lower-case letters, digits and single hyphens"
        )
    if name != folder:
        problems.append(f"its name differs from its folder's, `{folder}`")
    if len(description) > LONGEST_DESCRIPTION:
        problems.append(
            f"its description has {len(description)} characters, over {LONGEST_DESCRIPTION}"
        )
    return problems
