"""Inspect's logs, as .eval archives and as JSON."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from compression.zstd import ZstdError
from pathlib import Path
from typing import Any

from harness.config.files import suggest, whole_characters
from harness.errors import UserError
from harness.outcomes.score import read_score
from harness.store.trial import Trial
from harness.transcripts.transcript import Tokens

LARGEST_SAMPLE = 500_000_000


def archived_samples(path: Path) -> Iterator[Mapping[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was retried is written again, and the later copy counts.
            for member in {each.filename: each for each in archive.infolist()}.values():
                if member.file_size > LARGEST_SAMPLE:
                    raise UserError(f"{path}: {member.filename} is over {LARGEST_SAMPLE:,} bytes.")
                if member.filename.startswith("samples/") and member.filename.endswith(".json"):
                    yield json.loads(whole_characters(archive.read(member).decode()))
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError) as error:
        raise UserError(f"{path} is not a whole Inspect log ({error}). Copy it again.") from None


def inspect_trials(samples: Iterable[Mapping[str, Any]], name: str, scorer: str) -> list[Trial]:
    trials = [_trial(sample, name, scorer) for sample in samples]
    return sorted(trials, key=lambda trial: trial.repeat)


def _trial(sample: Mapping[str, Any], name: str, scorer: str) -> Trial:
    usage = list((sample.get("model_usage") or {}).values())
    total, output = (sum(u.get(key, 0) for u in usage) for key in ("total_tokens", "output_tokens"))
    costs = [each.get("total_cost") for each in usage]
    asked, choices = sample.get("input", ""), sample.get("output", {}).get("choices") or [{}]
    answer = sample.get("output", {}).get("completion") or choices[0].get("message", {})
    return Trial(
        arm="",
        task=str(sample["id"]),
        repeat=sample.get("epoch", 1),
        score=_score(sample, f"{name}, sample {sample['id']}", scorer),
        error=(sample.get("error") or {}).get("message"),
        input=_text(asked),
        output=_text(answer),
        tokens=Tokens(input=total - output, output=output) if usage else None,
        cost=sum(costs) if costs and None not in costs else None,
        seconds=sample.get("working_time"),
    )


def _score(sample: Mapping[str, Any], source: str, scorer: str) -> float | None:
    values: dict[str, Any] = {}
    for name, score in (sample.get("scores") or {}).items():
        value = score["value"]
        several = isinstance(value, dict)
        values |= (
            {f"{name}.{key}": each for key, each in value.items()} if several else {name: value}
        )
    if not values:
        return None
    if scorer in values or (len(values) == 1 and not scorer):
        return read_score(values[scorer or next(iter(values))], source)
    hint = suggest(scorer, values) if scorer else ""
    raise UserError(f"{source} has the scores {', '.join(values)}. Pick one with --scorer. {hint}")


def _text(content: Any) -> str:
    """Of a string, a message, a block of content, or a list of those."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        return _text(content.get("content") or content.get("text") or "")
    return str(content)
