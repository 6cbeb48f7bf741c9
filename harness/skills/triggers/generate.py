"""Trigger cases that a model writes and labels, for a skill that has too few."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from harness.masking import LogMasker
from harness.models.ask import ask, fenced
from harness.models.gateway import Gateway
from harness.models.meter import Meter
from harness.skills.catalogue import Found
from harness.skills.text import clipped_list, head_and_tail, line
from harness.skills.triggers.cases import Case, body_of
from harness.store.database import Store

EACH_KIND = 10
MAX_TOKENS = 1800
INSTRUCTIONS = f"""\
Write prompts that test whether an agent loads a skill at the right time.
`should_load`: {EACH_KIND} varied requests, as users would type them, that the skill's body serves.
`should_not_load`: {EACH_KIND} near misses, which share its words or its field, but which its body \
does not serve.
Its description may be too wide or too narrow, so label by the body. Never name the skill."""


class Prompts(BaseModel):
    should_load: Annotated[list[str], clipped_list(EACH_KIND, 600), Field(min_length=1)]
    should_not_load: Annotated[list[str], clipped_list(EACH_KIND, 600), Field(min_length=1)]


def has_too_few(cases: Sequence[Case], skill: str) -> bool:
    """Of those that are aimed at it. Another skill's prompts are seldom near misses."""
    own = [case for case in cases if skill in case.wanted or not case.wanted]
    labels = [case.should_load(skill) for case in own]
    return min(labels.count(True), labels.count(False)) < EACH_KIND / 2


def material(gateway: Gateway, found: Found) -> str:
    assert found.skill
    texts = [found.name, found.description, found.skill.body]
    name, description, body = LogMasker(gateway.secrets).each(texts)
    about = f"name: {line(name, 100)}\ndescription: {line(description, 1024)}"
    return fenced("skill", f"{about}\n\n{head_and_tail(body, 6000)}")


async def generate(gateway: Gateway, model: str, meter: Meter, store: Store, found: Found) -> None:
    """The model sees the skill as it is, and no rewrite. Raises as `ask` does."""
    prompt = material(gateway, found)
    written = await ask(gateway, model, INSTRUCTIONS, prompt, Prompts, meter, max_tokens=MAX_TOKENS)
    rows = [
        (found.name, body_of(found), prompt, prompt in written.should_load)
        for prompt in (*written.should_load, *written.should_not_load)
        if (prompt in written.should_load) != (prompt in written.should_not_load)
    ]
    store.db.executemany("INSERT OR IGNORE INTO trigger_cases VALUES (?, ?, ?, ?)", rows)
