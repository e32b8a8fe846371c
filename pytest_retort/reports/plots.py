"""Plots as SVG. Positions across are percentages, so they fit a phone with the text unshrunk."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise

from pytest_retort.reports.document import Plot
from pytest_retort.reports.figures import dollars
from pytest_retort.reports.render import one_line

# Readable on white and on black, and told apart without colour too: a failure is hollow.
BLUE, ORANGE, GREEN, GREY = "#3b82d9", "#dd6b20", "#12a06b", "#7d8590"
GROUP_COLOURS = (BLUE, "#b668d9", "#b8901f", "#e0558a")
MOST_TICKS = 6
ROW = 36  # pixels
KEY_ROW = 18
LONGEST_LABEL = 56
TIME_TICKS = (0.01, 0.1, 1, 3, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 36000)


@dataclass(frozen=True, kw_only=True)
class Dot:
    seconds: float
    cost_usd: float = 0
    passed: bool = True
    title: str = ""
    run_id: str = ""
    group: str = ""  # its stack


@dataclass(frozen=True)
class Interval:
    """A ratio and its bounds, all above 0."""

    label: str
    value: float
    low: float
    high: float


class LogAxis:
    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        self.low, self.high = min(values) / 1.25, max(values) * 1.25
        self.start, self.end = start, end

    def at(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, candidates: Sequence[float] = ()) -> list[float]:
        """The roundest values of which there are enough."""
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        steps = ((1,), (1, 2, 5), (1, 1.5, 2, 3, 4, 5, 6, 8))
        choices = [candidates, *([n * 10.0**p for p in powers for n in step] for step in steps)]
        for choice in choices:
            inside = [tick for tick in choice if self.low <= tick <= self.high]
            if len(inside) >= 3:
                break
        return inside[:: math.ceil(len(inside) / MOST_TICKS) or 1]


def scatter_plot(caption: str, dots: Sequence[Dot], front: Sequence[Dot]) -> Plot:
    """Cost against time. A log axis has no 0, so free runs get a line of their own below it."""
    floor = 300
    across = LogAxis([dot.seconds for dot in dots], 12, 96)
    costs = [dot.cost_usd for dot in dots if dot.cost_usd]
    has_free = len(costs) < len(dots)
    up = LogAxis(costs, floor - (45 if has_free else 5), 14)
    rules = [(up.at(tick), f"${tick:,g}" if tick >= 1 else dollars(tick)) for tick in up.ticks()]
    rules += [(floor - 14, "free")] if has_free else []

    def place(dot: Dot) -> tuple[float, float]:
        return across.at(dot.seconds), up.at(dot.cost_usd) if dot.cost_usd else floor - 14

    parts = list(_grid(across, across.ticks(TIME_TICKS), _time_label, floor))
    for y, label in rules:
        parts += [_line(0, y, 100, y, GREY, 1, 0.25), _text(0, y - 4, label)]
    groups = sorted({dot.group for dot in dots})
    is_keyed = 1 < len(groups) <= len(GROUP_COLOURS)
    colours = dict(zip(groups, GROUP_COLOURS, strict=False)) if is_keyed else {}
    parts += [_line(*place(one), *place(two), GREEN, 2) for one, two in pairwise(front)]
    parts += [_dot(*place(dot), dot, colours.get(dot.group)) for dot in dots]
    parts += [_ring(*place(dot), dot) for dot in front]
    for group, colour in colours.items():
        floor += KEY_ROW
        parts.append(_text(0, floor + 18, f"● {group}", colour=colour))
    return _plot(caption, parts, floor)


def strip_plot(caption: str, rows: Sequence[tuple[str, Sequence[Dot]]]) -> Plot:
    """The times of each row's runs."""
    floor = ROW * len(rows) + 4
    across = LogAxis([dot.seconds for _, dots in rows for dot in dots], 4, 96)
    parts = list(_grid(across, across.ticks(TIME_TICKS), _time_label, floor))
    for number, (label, dots) in enumerate(rows):
        y = ROW * number + 26
        places = [across.at(dot.seconds) for dot in dots]
        parts += [_label(y - 11, label), _line(min(places), y, max(places), y, GREY, 2, 0.5)]
        parts += [_dot(x, y, dot) for x, dot in zip(places, dots, strict=True)]
    return _plot(caption, parts, floor)


def interval_plot(caption: str, intervals: Sequence[Interval]) -> Plot:
    """Ratios, with a line at 1. An interval that leaves out 1 is drawn in colour."""
    floor = ROW * len(intervals) + 4

    def bounded(ratio: float) -> float:
        return min(max(ratio, 0.001), 1000)

    ends = [bounded(end) for item in intervals for end in (item.low, item.high)]
    across = LogAxis([1, *ends], 4, 96)
    parts = list(_grid(across, across.ticks(), "{:g}×".format, floor))
    parts.append(_line(across.at(1), 0, across.at(1), floor, GREY, 1.5))
    for number, item in enumerate(intervals):
        y = ROW * number + 26
        colour = GREY if item.low <= 1 <= item.high else BLUE
        low, value, high = (across.at(bounded(end)) for end in (item.low, item.value, item.high))
        parts += [_label(y - 11, item.label), _line(low, y, high, y, colour, 2.5)]
        parts.append(f'<circle cx="{value}%" cy="{y}" r="4.5" fill="{colour}"/>')
    return _plot(caption, parts, floor)


def _plot(caption: str, parts: list[str], floor: int) -> Plot:
    return Plot(
        caption,
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{floor + 22}" color="{GREY}" '
        f'font-family="system-ui, sans-serif" font-size="12" aria-label="{_escaped(caption)}">'
        f"{''.join(parts)}</svg>",
    )


def _grid(
    axis: LogAxis, ticks: Sequence[float], show: Callable[[float], str], floor: int
) -> Iterator[str]:
    for tick in ticks:
        yield _line(axis.at(tick), 0, axis.at(tick), floor, GREY, 1, 0.25)
        yield _text(axis.at(tick), floor + 16, show(tick), anchor="middle")


def _time_label(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min")):
        if seconds % size == 0:
            return f"{seconds / size:g} {unit}"
    return f"{seconds:g} s"


def _escaped(text: str) -> str:
    return escape(one_line(text))


def _text(
    x: float, y: float, text: str, anchor: str = "start", colour: str = "currentColor"
) -> str:
    place = f'x="{x}%" y="{y:g}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{_escaped(text)}</text>'


def _label(y: float, text: str) -> str:
    parts = text.split(", ")
    while len(", ".join(parts)) > LONGEST_LABEL and len(longest := max(parts, key=len)) > 8:
        # Each part keeps its end, where a level differs from its neighbours.
        parts[parts.index(longest)] = "…" + longest[2:]
    short = ", ".join(parts)
    return f"<g><title>{_escaped(text)}</title>{_text(0, y, short)}</g>"


def _line(
    x1: float, y1: float, x2: float, y2: float, colour: str, width: float, opacity: float = 1
) -> str:
    ends = f'x1="{x1}%" y1="{y1}" x2="{x2}%" y2="{y2}"'
    return f'<line {ends} stroke="{colour}" stroke-width="{width}" opacity="{opacity}"/>'


def _dot(x: float, y: float, dot: Dot, colour: str | None = None) -> str:
    if dot.passed:
        return _circle(x, y, dot, f'r="4" fill="{colour or BLUE}" fill-opacity="0.7"')
    return _circle(
        x, y, dot, f'r="4" fill="transparent" stroke="{colour or ORANGE}" stroke-width="1.5"'
    )


def _ring(x: float, y: float, dot: Dot) -> str:
    return _circle(x, y, dot, f'r="7" fill="transparent" stroke="{GREEN}" stroke-width="2"')


def _circle(x: float, y: float, dot: Dot, looks: str) -> str:
    return (
        f'<a href="#run-{_escaped(dot.run_id)}" tabindex="-1"><title>{_escaped(dot.title)}</title>'
        f'<circle cx="{x}%" cy="{y}" {looks}/></a>'
    )
