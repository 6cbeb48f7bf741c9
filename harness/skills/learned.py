"""What has been learned of a skill, in a model's words. Nothing gets in without the scan."""

import re
import time

from pydantic import BaseModel, Field

from harness.digest import digest
from harness.skills.replies import Judgement, Prediction
from harness.skills.scan import unsafe
from harness.skills.text import line

LISTS = (
    "when_to_use",
    "when_not_to_use",
    "preconditions",
    "actual_scope",
    "cheaper_alternatives",
    "known_failures",
)
MOST_LINES = 6
MOST_NOTES = 8
LINE_CHARS = 240
NOTE_CHARS = 300
BODY_ADDITION_CONFIDENCE = 0.65
RULE_CONFIDENCE = 0.6
FORBIDS = re.compile(r"\W*(do not|don['’]t|never|avoid|not for)\b", re.IGNORECASE)


class Line(BaseModel):
    text: str
    dream_id: str | None = None


class Note(Line):
    id: str
    confidence: float
    evidence: list[str] = Field(default_factory=list)
    """The ids of episodes."""
    created_at: float


class Learned(BaseModel):
    """The newest come first."""

    when_to_use: list[Line] = Field(default_factory=list)
    when_not_to_use: list[Line] = Field(default_factory=list)
    preconditions: list[Line] = Field(default_factory=list)
    actual_scope: list[Line] = Field(default_factory=list)
    cheaper_alternatives: list[Line] = Field(default_factory=list)
    known_failures: list[Line] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)

    def add(self, name: str, text: str, dream_id: str | None = None) -> None:
        """`name` is one of LISTS. Text that is empty or unsafe is dropped."""
        if text := _admitted(text, LINE_CHARS):
            others = [each for each in getattr(self, name) if _key(each.text) != _key(text)]
            setattr(self, name, [Line(text=text, dream_id=dream_id), *others][:MOST_LINES])

    def add_rule(self, text: str, dream_id: str | None = None) -> None:
        self.add("when_not_to_use" if FORBIDS.match(text) else "when_to_use", text, dream_id)

    def add_note(
        self, text: str, confidence: float, evidence: list[str], dream_id: str | None = None
    ) -> None:
        text = _admitted(text, NOTE_CHARS)
        same = digest(_key(text))[:12]
        if text and not any(old.id == same and old.confidence > confidence for old in self.notes):
            note = Note(
                id=same,
                text=text,
                confidence=confidence,
                evidence=evidence,
                dream_id=dream_id,
                created_at=time.time(),
            )
            self.notes = [note, *(old for old in self.notes if old.id != same)][:MOST_NOTES]

    def take_in(self, judgement: Judgement, prediction: Prediction | None, episode: str) -> None:
        advice, gap = judgement.recommendation, judgement.capability_gap
        if gap.present:
            self.add("when_not_to_use", gap.claim)
            self.add("actual_scope", gap.reality)
        for mismatch in judgement.mismatches:
            self.add("known_failures", mismatch.cause)
        if prediction:
            self.add("cheaper_alternatives", prediction.cheaper_alternative)
        self.add_rule(advice.selection_rule)
        self.add_note(advice.body_addition, BODY_ADDITION_CONFIDENCE, [episode])
        self.add_note(judgement.reusable_rule, RULE_CONFIDENCE, [episode])

    def forget(self, dream_id: str) -> None:
        for name in (*LISTS, "notes"):
            setattr(self, name, [each for each in getattr(self, name) if each.dream_id != dream_id])

    def texts(self) -> dict[str, list[str]]:
        """Each list that holds anything, and the notes."""
        found = {name: [each.text for each in getattr(self, name)] for name in (*LISTS, "notes")}
        return {name: lines for name, lines in found.items() if lines}

    def lines(self) -> list[str]:
        return [f"{name}: {text}" for name, texts in self.texts().items() for text in texts]


def _admitted(text: str, limit: int) -> str:
    return "" if unsafe(text) else line(text, limit)


def _key(text: str) -> str:
    return "".join(text.casefold().split()).rstrip(".。")
