"""Secrets are masked before anything is written: by value, and in hosts' logs by shape too."""

import json
import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel

MASK = "[masked]"
SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
# Masking a placeholder key such as "none" would garble ordinary text.
SHORTEST_SECRET = 8

_VALUE = r"""(?:"[^"\n]+"|'[^'\n]+'|\\"[^"\n]+"|[^\s"',;&]+)"""
_NOT_A_SECRET = r"""(?!\\?["']?(?:[$<=]|\[masked]|(?:none|null|true|false|str|string)\b))"""
_ASSIGNED = r"""\\?["']?[ \t]*[:=：][ \t]*"""
# In JSON, a line starts after the letter of an escape.
_WORD_START = r"((?<![A-Za-z0-9])|(?<=\\[nrt]))"
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\Z)", re.S)
# Each shape is tried only on lines with one of its hints, which is far faster than a search.
# What its first group matches is kept.
_SHAPES = [
    (hints.split("|"), pattern)
    for hints, pattern in {
        "k-|k_|xai-|hf_|npm_|pypi-|whsec_": (
            _WORD_START + r"(?:sk-|[sr]k_(?:live|test)_|gsk_|xai-|hf_|npm_|pypi-|whsec_)"
            r"(?=[\w-]{0,80}[A-Z0-9]|[a-z]{20})[\w-]{16,}"
        ),
        "ghp_|gho_|ghu_|ghs_|ghr_|_pat_|glpat-|xox|xapp-": (
            r"()(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-)[\w-]{10,}"
        ),
        "akia|asia|aiza|ya29.|sg.|eyj": (
            _WORD_START + r"(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}"
            r"|(?:SG\.|eyJ)[\w-]{8,2000}\.[\w.-]{8,})"
        ),
        "@|hooks.slack": r"(://[^\s:/@]*:(?=[^\s/]+@)|hooks\.slack\.com/services/)(?:[^\s/]+(?=@)|[\w/]+)",
        "bearer|authorization": (
            rf"(?i)(authorization{_ASSIGNED}[\\\"']*(?:\w+ )?|bearer (?=[\w.~+/-]{{16}}))"
            r"[\w.~+/=-]{8,}"
        ),
        "cookie": r"(?i)(cookie: )[^\s=\"']{1,100}=[^\n\"']+",
        "passw|passp|_pass|sshpass|_pwd|密码|パスワード": (
            rf"(?i)((?:pass(?:word|wd|phrase)|_pass|_pwd|密码|パスワード){_ASSIGNED}"
            r"|--pass(?:word|phrase)? (?!-)|sshpass -p ?|密码是 ?|パスワードは ?"
            r"|password (?:is:? )?(?=[\"']|[a-z]{0,40}[\d@#$%^&*_]))"
            rf"{_NOT_A_SECRET}{_VALUE}"
        ),
        "key|token|secret|credential": (
            rf"(?i)((?:(?:api|access|private|account|secret|_)[ -]?key|token|secret|credentials?)"
            rf"(?:{_ASSIGNED}|(?: is:?)? (?=[\"']?[a-z_-]{{0,40}}\d[\w/+=-]{{8}})))"
            rf"{_NOT_A_SECRET}(?=[^\s,;]{{8}}){_VALUE}"
        ),
        "curl |mysql": r"(curl .{0,500}?(?:-u|--user) ?[\"']?[^\s:]+:|mysql.{0,200}? -p)[^\s\"']+",
    }.items()
]


class Masker:
    """Masks the values of variables that are named like secrets, and any others given."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        named = (value for name, value in os.environ.items() if SECRET_NAME.search(name))
        values = {value for value in (*named, *secrets) if len(value) >= SHORTEST_SECRET}
        values |= {json.dumps(v, ensure_ascii=a)[1:-1] for v in values for a in (True, False)}
        self._secrets = sorted(values, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        # A lone surrogate, which JSON can carry, cannot be written as UTF-8.
        return text.encode(errors="replace").decode()

    def data(self, value: Any) -> Any:
        """A copy of JSON-like data with every string in it masked."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return value

    def model[Model: BaseModel](self, model: Model) -> Model:
        """The same, of a pydantic model."""
        return model.model_validate(self.data(model.model_dump()))


class LogMasker(Masker):
    """Also masks what looks like a key, a token or a password: logs hold secrets from elsewhere."""

    def text(self, text: str) -> str:
        return self.each([text])[0]

    def each(self, texts: list[str]) -> list[str]:
        """Many short texts at once. Most hold no hint of a secret, and one look shows that."""
        joined = "\n".join(texts)
        if super().text(joined) != joined:
            texts = list(map(super().text, texts))
        if "PRIVATE KEY" in joined:
            texts = [_PRIVATE_KEY.sub(MASK, text) for text in texts]
        lowered = joined.lower()
        for hints, shape in _SHAPES:
            if found := [hint for hint in hints if hint in lowered]:
                texts = [_without(re.compile(shape), found, text) for text in texts]
        return texts


def _without(shape: re.Pattern[str], hints: list[str], text: str) -> str:
    if not any(map(text.lower().__contains__, hints)):
        return text
    if "\n" in text:
        return "\n".join([_without(shape, hints, line) for line in text.split("\n")])
    return shape.sub(rf"\1{MASK}", text)
