"""List prices, from the table that litellm ships. Importing litellm itself takes seconds."""

import json
import re
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.models.usage import Usage

TABLE_FILE = "model_prices_and_context_window_backup.json"
LONGEST_ROW = 2**16
LONG_PROMPT_RATE = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def provider_of(model: str) -> str | None:
    """The provider of a bare name such as gpt-5-mini."""
    provider = row(model).get("litellm_provider", "")
    # The table splits some providers by product: vertex_ai-language-models, bedrock_converse.
    return str(provider).split("-")[0].removesuffix("_converse") or None


def price(provider: str, model: str, usage: Usage) -> float | None:
    """US dollars, or None when the table does not know the model."""
    rates, long_prompts = _rates(provider, model)
    if "input_cost_per_token" not in rates:
        return None
    tokens = usage.tokens
    tier = next((suffix for start, suffix in long_prompts if tokens.input > start), "")

    def rate(name: str, default: float) -> float:
        # A cache rate of zero means that the provider has no such rate, not that it is free.
        return float(rates.get(name + tier) or rates.get(name) or default)

    plain = rate("input_cost_per_token", 0)
    write = rate("cache_creation_input_token_cost", plain)
    return (
        max(0, tokens.input - tokens.cached - usage.cache_writes) * plain
        + tokens.cached * rate("cache_read_input_token_cost", plain)
        + max(0, usage.cache_writes - usage.hour_writes) * write
        + usage.hour_writes * rate("cache_creation_input_token_cost_above_1hr", write)
        + tokens.output * rate("output_cost_per_token", 0)
    )


@cache
def _rates(provider: str, model: str) -> tuple[dict[str, Any], list[tuple[int, str]]]:
    """A model's row, and the prompt lengths above which its rates rise, longest first."""
    name = model if provider_of(model) == provider else f"{provider}/{model}"
    rates = row(name)
    tiers = filter(None, map(LONG_PROMPT_RATE.fullmatch, rates))
    return rates, sorted(((int(tier[2]) * 1000, tier[1]) for tier in tiers), reverse=True)


@cache
def row(name: str) -> dict[str, Any]:
    """A model's row, or {}. Only that is parsed: the whole table has thousands."""
    table = _table()
    for start in re.finditer(re.escape(json.dumps(name).encode()) + rb"\s*:\s*(?=\{)", table):
        text = table[start.end() : start.end() + LONGEST_ROW].decode(errors="ignore")
        with suppress(ValueError):
            found: dict[str, Any] = json.JSONDecoder().raw_decode(text)[0]
            if "alias_of" in found:
                return row(found["alias_of"])
            if "litellm_provider" in found:  # not just a field that has this name
                return found
    return {}


@cache
def _table() -> bytes:
    spec = find_spec("litellm")
    assert spec and spec.origin, "litellm is a required dependency"
    return Path(spec.origin).with_name(TABLE_FILE).read_bytes()
