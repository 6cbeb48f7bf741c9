"""The number that a text gives as its answer."""

import re
from decimal import Decimal

ANSWER_MARKS = ("####", "\\boxed{")
# Long enough for any closing remark, and it keeps a huge output cheap.
TAIL = 5000
NUMBER = re.compile(
    r"""
    (?P<minus>(?<![\w)])[-−][$€£¥]?)?       # not the dash of 3-4 or of COVID-19
    (?P<digits>
        \d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?
      | \d+(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?
      | (?<![\w.])\.\d+
    )
    (?:/(?P<below>[1-9]\d*)(?![\d/]))?
    """,
    re.VERBOSE,
)
FRACTION = re.compile(r"(?<!\d)\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")


def final_number(text: str) -> Decimal | None:
    """The first number after the last `####` or `\\boxed{`, or else the last number."""
    text = text[-TAIL:].replace("{,}", ",").replace("\\$", "$")
    text = FRACTION.sub(r"\1/\2", text)
    for mark in ANSWER_MARKS:
        _, marked, rest = text.rpartition(mark)
        # A Markdown heading also starts with ####, but more lines of working follow it.
        is_heading = mark == "####" and NUMBER.search(rest.strip().partition("\n")[2])
        if marked and not is_heading and (match := NUMBER.search(rest)):
            return _value(match)
    matches = list(NUMBER.finditer(text))
    return _value(matches[-1]) if matches else None


def _value(match: re.Match[str]) -> Decimal:
    value = Decimal(match["digits"].replace(",", ""))
    if match["below"]:
        value /= Decimal(match["below"])
    return value.copy_negate() if match["minus"] else value
