"""The painter's process: a line of chart data in, a line of SVG charts out.

It runs as a script and imports nothing of harness. Sizes are in points and set by hand, since
an automatic layout draws everything twice.
"""

# ruff: noqa: E402
import gc
import os

gc.disable()  # Collecting during the imports only makes them slower.
os.nice(5)  # The trials come first.

import io
import json
import logging
import select
import signal
import sys
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

WIDTH = 570
LETTER = 6.2
# Mid-tones on a clear ground, which read on a white page and on a dark one alike.
INK = "#737d88"
TONES = {"good": "#2a9147", "bad": "#e0483f", "neutral": "#3b7fdb", "plain": INK}
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "axes.facecolor": "none",
    "figure.facecolor": "none",
    "grid.color": INK,
    "grid.alpha": 0.2,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{f"{axis}tick.color": INK for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


def effects(title: str, rows: list[dict[str, Any]], margin: float | None) -> Figure:
    height = 24 * len(rows)
    figure = _figure(title, height + 54)
    left = 16 + LETTER * max(len(row["label"]) for row in rows)
    right = 16 + LETTER * max(len(row["note"]) for row in rows)
    axes = _axes(figure, left, 22, WIDTH - left - right, height)
    ends = [end for row in rows for end in row["interval"] or [row["delta"]]]
    axes.set(xlim=_span([*ends, margin or 0]), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    _mark_points(axes.xaxis)
    axes.axvline(0, color=INK, linewidth=1)
    beside = axes.get_yaxis_transform()
    for place, row in enumerate(rows):
        colour = TONES[row["tone"]]
        if row["interval"]:
            axes.plot(row["interval"], [place] * 2, color=colour, lw=3, solid_capstyle="round")
        axes.plot(row["delta"], place, "o", color=colour, markersize=9 if row["interval"] else 5)
        axes.text(-0.02, place, row["label"], transform=beside, ha="right", va="center")
        axes.text(1.02, place, row["note"], transform=beside, va="center", color=colour)
    if margin is not None:
        axes.axvline(margin, color=TONES["bad"], linewidth=1, linestyle="--")
        axes.text(margin, -0.55, "margin", color=TONES["bad"], size=8, ha="center", va="bottom")
    return figure


def evidence(title: str, panels: list[dict[str, Any]]) -> Figure:
    columns = min(3, len(panels))
    lines = -(-len(panels) // columns)
    width, height = (WIDTH - 36) / columns, 160
    figure = _figure(title, lines * height + 22)
    span = _span([end for panel in panels for end in (*panel["low"], *panel["high"])])
    for place, panel in enumerate(panels):
        line, column = divmod(place, columns)
        bottom = (lines - 1 - line) * height + 22
        axes = _axes(figure, 36 + column * width, bottom, width - 26, height - 42)
        axes.set(xlim=(0, panel["planned"]), ylim=span)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        _mark_points(axes.yaxis)
        axes.tick_params(labelleft=column == 0)
        _trace(axes, panel)
    return figure


def _trace(axes: Axes, panel: dict[str, Any]) -> None:
    colour, pairs = TONES[panel["tone"]], panel["pairs"]
    axes.axhline(0, color=INK, linewidth=1)
    axes.fill_between(pairs, panel["low"], panel["high"], color=colour, alpha=0.2, linewidth=0)
    axes.plot(pairs, panel["delta"], "o-", color=colour, lw=2, markevery=[-1], clip_on=False)
    axes.text(0, 1.04, panel["label"], transform=axes.transAxes, color=colour)
    if pairs[-1] < panel["planned"]:
        axes.axvline(pairs[-1], color=INK, linewidth=1, linestyle=":")
        side, gap = ("left", 4) if pairs[-1] < 0.55 * panel["planned"] else ("right", -4)
        axes.annotate(
            f"stopped at {pairs[-1]:,}",
            (pairs[-1], 1),
            (gap, -16),
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
            size=9,
            ha=side,
        )


def _figure(title: str, height: float) -> Figure:
    figure = Figure(figsize=(WIDTH / 72, height / 72))
    figure.text(0, 1 - 13 / height, title, weight="bold")
    return figure


def _axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    tall = figure.get_figheight() * 72
    return figure.add_axes((left / WIDTH, bottom / tall, width / WIDTH, height / tall))


def _span(values: list[float]) -> tuple[float, float]:
    """Limits that hold the values and zero, with some room around them."""
    low, high = min(0, *values), max(0, *values)
    room = max(0.08 * (high - low), 0.5)
    return low - room, high + room


def _mark_points(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{value:+g}".replace("-", "−") if value else "0")
    axis.grid(True)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly if the parent is gone.
    # The reader's browser draws the text, so a glyph that this machine lacks is no loss.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(STYLE)
    gc.freeze()
    gc.enable()
    # The first chart loads the fonts and the SVG backend. Spend that while the trials still run.
    if not select.select([sys.stdin], [], [], 0)[0]:
        row = {"label": "a", "note": "b", "tone": "good", "delta": 1, "interval": [0, 2]}
        _svg(effects("c", [row], None))
    painters: dict[str, Any] = {"effects": effects, "evidence": evidence}
    for line in sys.stdin:
        charts = {name: _svg(painters[name](**data)) for name, data in json.loads(line).items()}
        print(json.dumps(charts), flush=True)


if __name__ == "__main__":
    main()
