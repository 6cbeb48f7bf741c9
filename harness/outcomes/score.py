"""A score as people and tools write it."""

from harness.errors import UserError

WORDS = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "correct", "c"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed", "incorrect", "i", "n"), 0.0),
    "p": 0.5,  # C, I, P and N are Inspect's: correct, incorrect, partial and no answer.
}
MISSING = ("", "none", "null", "nan", "na", "n/a", "error")


def read_score(value: object, source: str) -> float | None:
    """None when there is no score, which is never taken for 0."""
    text = str(value).strip().lower()
    if text in MISSING:
        return None
    if text in WORDS:
        return WORDS[text]
    try:
        # No score reaches a thousand, so a comma can only be a decimal mark.
        score = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        score = -1
    if not 0 <= score <= 1:
        raise UserError(
            f"{source}: the score is {value!r:.60}. Give a number from 0 to 1, "
            "a percentage such as 85%, or pass or fail."
        )
    return score
