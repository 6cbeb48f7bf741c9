"""Counting each turn once, however often and in whatever form it is read."""

import hashlib
from dataclasses import dataclass, field

import orjson

from harness.loop.observation import Observation
from harness.loop.observations import Identity, Observations
from harness.transcripts.turn import Turn

UUID_CHARS = 32
"""A shorter id, such as `1`, names a turn only within its session."""


@dataclass
class Added:
    """What a pass added to the store."""

    turns: int = 0
    tool_calls: int = 0
    failures: int = 0
    corrections: int = 0
    skill_loads: int = 0
    logs: int = 0
    """Those that were looked at, with or without anything new."""
    skipped: list[str] = field(default_factory=list)
    """Why each file that was found and is no readable log was left out."""

    def include(self, other: Added) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def count(self, observation: Observation, sign: int = 1) -> None:
        self.turns += sign
        self.tool_calls += sign * observation.tool_calls
        self.failures += sign * len(observation.failures)
        self.corrections += sign * observation.corrected
        self.skill_loads += sign * len(observation.skills)


def identify(turn: Turn, seen: Observation, log: str) -> Identity:
    position = turn.position
    if position.format.startswith("conversation"):
        # No ids here. A whole conversation is named by its content, and loose messages not at all.
        name = turn.session if position.conversations else ""
        place = _hash(log, position.conversations, turn.number, seen.prompt)
        key = _hash(name, turn.number, seen.prompt, seen.reply, seen.events)
        return Identity(key, place, rewritten=True)
    likeness = _hash(turn.session, seen.reply)
    if position.format.endswith("-stream"):
        # Each invocation numbers its turn 1, and none repeats the prompt.
        return Identity(_hash(likeness, seen.calls, seen.prompt_tokens), likeness, streamed=True)
    if len(turn.id) >= UUID_CHARS:
        return Identity(_hash(turn.id, seen.prompt), likeness)
    return Identity(_hash(turn.session, turn.number, seen.started, seen.prompt), likeness)


class Ledger:
    """Call it within a transaction."""

    def __init__(self, observations: Observations, added: Added) -> None:
        self._observations, self._added = observations, added
        self._continues: dict[str, str] = {}
        """A session that repeats the turns of a stored one is that session, resumed."""

    def enter(self, new: Observation, identity: Identity) -> None:
        old, from_stream = self._stored(new, identity)
        if old:
            self._continues[new.session] = old.session
        new.session = self._continues.get(new.session, new.session)
        if old:
            grew = new.events > old.events or (
                new.events == old.events and new.corrected > old.corrected
            )
            if identity.streamed or not (grew or from_stream):
                return
            if not new.started:
                new.at = old.at
            new.id, new.commit = old.id, old.commit or new.commit
            new.corrected |= old.corrected
            new.correction = old.correction or new.correction
            self._added.count(old, -1)
        self._observations.add(new, identity)
        self._added.count(new)

    def _stored(self, new: Observation, identity: Identity) -> tuple[Observation | None, bool]:
        """The same turn as it is stored, and whether it was read from a host's stdout."""
        if same := self._observations.with_key(identity.key):
            return same, False
        if twin := self._observations.alike(identity.likeness, streamed=not identity.streamed):
            return twin, not identity.streamed
        if identity.rewritten:
            earlier = self._observations.alike(identity.likeness, streamed=False)
            if earlier and _grew_from(earlier, new):
                return earlier, False
        return None, False


def _grew_from(old: Observation, new: Observation) -> bool:
    """Tells a conversation that went on from another run that was saved under the same name."""
    before, after = ([(call.tool, call.target) for call in each.calls] for each in (old, new))
    return after[: len(before)] == before and (new.events > old.events or new.reply == old.reply)


def _hash(*parts: object) -> str:
    """`digest` is too slow to call twice a turn."""
    return hashlib.blake2b(orjson.dumps(parts), digest_size=12).hexdigest()
