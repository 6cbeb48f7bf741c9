"""Numbers as people read them."""

import math
from collections.abc import Callable, Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 3, show: Callable[[str], str] = str) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(show, names[:most])) + rest


def percent(share: float) -> str:
    return f"{_hundredths(share)}%"


def signed(share: float) -> str:
    """A difference of shares in hundredths, with its sign."""
    size = _hundredths(abs(share))
    if size == "0":
        return size
    # An interval's end may have been moved just past zero, to agree with the verdict.
    if abs(share) < 1e-5:
        return f"just {'above' if share > 0 else 'below'} 0"
    return f"{'+' if share > 0 else '−'}{size}"


def points(delta: float) -> str:
    size = signed(delta)
    return f"{size} point{'' if size[1:] == '1' else 's'}"


def relative_change(before: float | None, after: float | None) -> float | None:
    return after / before - 1 if before and after is not None else None


def amount(value: float) -> str:
    """Three significant digits, or the whole number if that is longer. Never an exponent."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.1 else f"${amount(usd)}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{amount(seconds * 1000)} ms"
    if seconds < 120:
        return f"{amount(seconds)} s"
    return f"{amount(seconds / 60)} min" if seconds < 7200 else f"{amount(seconds / 3600)} h"


def p_value(p: float) -> str:
    return "p below 0.001" if p < 0.001 else f"p = {p:.3f}".rstrip("0").rstrip(".")


def _hundredths(share: float) -> str:
    value = round(share * 100, 9)
    # An interval that ends just above zero must not seem to end at zero, nor a near miss perfect.
    if 0 < value < 0.1:
        return amount(float(f"{value:.1g}"))
    if 99.9 < value < 100:
        return "99.9"
    return f"{value:,.1f}".removesuffix(".0")
