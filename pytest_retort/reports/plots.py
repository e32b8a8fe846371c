"""Plots as Vega-Lite specifications. Users' text is only ever data, never part of an expression."""

from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_retort.reports.document import Plot
from pytest_retort.reports.render import one_line

Spec = dict[str, Any]

# Readable on white and on black. Past these, the shape changes too.
COLOURS = (
    *("#2f7bd9", "#e07b1a", "#17a06b", "#b45fd6", "#d9486f"),
    *("#12a5b8", "#a08a14", "#9a6a4f", "#7b84f2", "#7d8590"),
)
SHAPES = ("circle", "square", "triangle-up", "diamond")
GREY = COLOURS[-1]
WIDTH, HEIGHT = 640, 300  # the page sets the width anew
LINE = 14  # pixels, of a line of text
LETTER = 7  # about the width of one
LONGEST_LINE = 36  # characters that fit a phone
MOST_TICKS = 7
TIME_TICKS = (0.01, 0.1, 1, 3, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 36000)
CONFIG = {
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "axis": {
        **{"domain": False, "ticks": False, "labelPadding": 6, "labelFontSize": 11},
        **{"gridColor": GREY, "gridOpacity": 0.2, "titleFontWeight": "normal", "titleFontSize": 12},
    },
    "text": {"fontSize": 12, "lineHeight": LINE},
    "legend": {"orient": "bottom", "direction": "vertical", "labelLimit": 0, "symbolLimit": 0},
}


@dataclass(frozen=True, kw_only=True)
class Dot:
    x: float
    y: float = 0
    title: str = ""  # with `detail`, its tooltip
    detail: str = ""
    link: str = ""
    is_solid: bool = True
    levels: Mapping[str, str] = field(default_factory=dict)
    label: str = ""  # written beside it
    is_front: bool = False
    low: float | None = None  # of an interval around y
    high: float | None = None


@dataclass(frozen=True)
class Interval:
    """A ratio and its bounds, all above 0."""

    label: str
    value: float
    low: float
    high: float


class LogAxis:
    """It has no 0, so what is free stands a step before all else."""

    def __init__(self, title: str, values: Sequence[float], unit: str, room: float = 1.3) -> None:
        """`room` is the factor by which it starts below the lowest value."""
        above = [value for value in values if value > 0] or [1]
        self._title, self._low, self._high = title, min(above) / room, max(above) * 1.3
        self._labels = {tick: UNITS[unit](tick) for tick in self._ticks(unit)}
        self._zero = self._low / max(1.5, (self._high / self._low) ** 0.12)
        if min(values) <= 0:
            self._labels, self._low = {self._zero: "free", **self._labels}, self._zero / 1.4

    def at(self, value: float) -> float:
        return value if value > 0 else self._zero

    def encoding(self, field: str) -> Spec:
        ticks, labels = list(self._labels), json.dumps(list(self._labels.values()))
        return {
            **{"field": field, "type": "quantitative", "title": self._title or None},
            "scale": {"type": "log", "domain": [self._low, self._high], "nice": False},
            "axis": {"values": ticks, "labelExpr": f"{labels}[indexof({ticks}, datum.value)]"},
        }

    def _ticks(self, unit: str) -> list[float]:
        """The roundest values of which there are enough."""
        powers = range(math.floor(math.log10(self._low)), math.ceil(math.log10(self._high)) + 1)
        steps = ((1,), (1, 2, 5), (1, 1.5, 2, 3, 4, 5, 6, 8))
        choices = [[float(f"{n}e{p}") for p in powers for n in step] for step in steps]
        for choice in [TIME_TICKS, *choices] if unit == "time" else choices:
            inside = [tick for tick in choice if self._low <= tick <= self._high]
            if len(inside) >= 3:
                break
        return inside[:: math.ceil(len(inside) / MOST_TICKS) or 1]


def _time_label(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min")):
        if seconds % size == 0:
            return f"{seconds / size:g} {unit}"
    return f"{seconds:g} s"


UNITS: dict[str, Callable[[float], str]] = {
    "time": _time_label,
    "cost": lambda cost: f"${cost:.2f}" if cost < 1 and round(cost, 2) == cost else f"${cost:,g}",
    "ratio": "{:g}×".format,
}


def scatter_plot(
    caption: str, dots: Sequence[Dot], across: LogAxis, up: LogAxis | None, factors: Sequence[str]
) -> Plot:
    """Without `up`, y is a pass rate. A line joins the front."""
    if up:
        y = up.encoding("y")
    else:
        low = max(
            0,
            math.floor(10 * min(dot.y if dot.low is None else dot.low for dot in dots) - 0.2) / 10,
        )
        high = min(1, math.ceil(10 * max(dot.high or dot.y for dot in dots) + 0.01) / 10)
        y = {"field": "y", "type": "quantitative", "title": "pass rate"}
        y |= {"scale": {"domain": [low, high], "nice": False}}
        y |= {"axis": {"format": ".0%", "tickCount": 5}}
    data = [
        _datum(dot, factors) | {"x": across.at(dot.x), "y": up.at(dot.y) if up else dot.y}
        for dot in dots
    ]
    if up:  # its labels are letters, below and left of the front, where no solid dot is
        data = [d | {"lines": d["label"], "lift": -9, "size": LETTER, "reach": -4} for d in data]
    else:
        _place_labels(data, [(dot.y - low) / (high - low) for dot in dots])
    place = {"x": across.encoding("x"), "y": y}
    layers = [
        _layer("isValid(datum.low)", "rule", strokeWidth=1.5, opacity=0.3, color=GREY)
        | {"encoding": place | {"y": y | {"field": "low"}, "y2": {"field": "high"}}},
        _layer("datum.is_front", "line", strokeWidth=1.5, strokeDash=[4, 3], color=GREY)
        | {"encoding": place},
        _dots(place, data, factors),
        _layer("datum.label != ''", "text", **LABEL)
        | {"encoding": place | {"text": {"field": "lines"}}},
    ]
    return _plot(caption, data, layers, HEIGHT, factors)


# Where a label ends. Those of the front stand above and left of it, where no other dot is.
_X = "scale('x', datum.x)"
LABEL = {
    "baseline": "middle",
    "align": "right",
    "dx": {"expr": f"max(datum.size, min(width, {_X} + datum.reach)) - {_X}"},
    "dy": {"expr": "-datum.lift"},
    "fontWeight": {"expr": "datum.is_front ? 600 : 400"},
}


def strip_plot(caption: str, rows: Sequence[tuple[str, Sequence[Dot]]]) -> Plot:
    """The times of each row's runs."""
    across = LogAxis("time", [dot.x for _, dots in rows for dot in dots], "time")
    spans = [(label, min(d.x for d in dots), max(d.x for d in dots)) for label, dots in rows]
    return _rows_plot(caption, across, spans, [dots for _, dots in rows])


def interval_plot(caption: str, intervals: Sequence[Interval]) -> Plot:
    """Ratios. One whose interval holds 1 has a hollow dot."""

    def bounded(ratio: float) -> float:
        return min(max(ratio, 0.001), 1000)

    spans = [(each.label, bounded(each.low), bounded(each.high)) for each in intervals]
    dots = [
        Dot(
            x=bounded(each.value),
            title=each.label,
            detail=f"{each.value:.3g}× ({each.low:.3g}× to {each.high:.3g}×)",
            is_solid=not each.low <= 1 <= each.high,
        )
        for each in intervals
    ]
    across = LogAxis("", [1, *(end for _, *ends in spans for end in ends)], "ratio")
    caption += " A hollow dot's interval holds 1×, which is no effect."
    return _rows_plot(caption, across, spans, [[dot] for dot in dots])


def _rows_plot(
    caption: str,
    across: LogAxis,
    spans: Sequence[tuple[str, float, float]],
    dots: Sequence[Sequence[Dot]],
) -> Plot:
    """Each row has its label above it, whole, and a line from its low to its high."""
    rows, data, bottom = [], [], 0
    for (label, low, high), own in zip(spans, dots, strict=True):
        lines = _lines(label)
        top, bottom = bottom, bottom + LINE * len(lines) + 24
        rows.append({"lines": lines, "top": top, "y": bottom - 17, "x": low, "high": high})
        data += [_datum(dot, ()) | {"y": bottom - 17} for dot in own]
    pixels = {"field": "y", "type": "quantitative", "scale": None, "axis": None}
    place = {"x": across.encoding("x"), "y": pixels}
    labels = {"x": {"value": 0}, "y": pixels | {"field": "top"}, "text": {"field": "lines"}}
    guide = {"type": "rule", "strokeDash": [1, 3], "opacity": 0.5, "color": GREY}
    layers = [
        {"data": {"values": rows}, "encoding": {"y": pixels}, "mark": guide},
        {"data": {"values": rows}, "encoding": place | {"x2": {"field": "high"}}}
        | {"mark": {"type": "rule", "strokeWidth": 2, "opacity": 0.5, "color": GREY}},
        {"data": {"values": rows}, "encoding": labels}
        | {"mark": {"type": "text", "align": "left", "baseline": "top"}},
        _dots(place, data, ()),
    ]
    return _plot(caption, data, layers, bottom, ())


def _plot(
    caption: str, data: list[Spec], layers: Sequence[Spec], height: int, factors: Sequence[str]
) -> Plot:
    size = {"width": WIDTH, "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return Plot(
        caption, size | {"data": {"values": data}, "layer": layers, "config": CONFIG}, factors
    )


def _layer(condition: str, mark: str, **looks: Any) -> Spec:
    return {"transform": [{"filter": condition}], "mark": {"type": mark, **looks}}


def _dots(place: Spec, data: Sequence[Spec], factors: Sequence[str]) -> Spec:
    key: Spec = {"field": "colour", "type": "nominal", "title": factors[0] if factors else None}
    key |= {} if factors else {"legend": None}
    shapes = [shape for shape in SHAPES for _ in COLOURS]
    return {
        "name": "dots",
        "mark": {"type": "point", "size": 80 if len(data) < 50 else 36, "strokeWidth": 1.3},
        "encoding": place
        | {
            "color": key | {"scale": {"range": COLOURS}},
            "fill": key | {"scale": {"range": COLOURS}},
            "shape": key | {"scale": {"range": shapes}},
            "fillOpacity": {"condition": {"test": "datum.is_solid", "value": 0.75}, "value": 0},
            "opacity": {"value": 1},
        },
    }


def _datum(dot: Dot, factors: Sequence[str]) -> Spec:
    levels = [one_line(dot.levels.get(factor, "unset")) for factor in factors]
    return vars(dot) | {"levels": levels, "colour": levels[0] if levels else ""}


def _lines(label: str) -> list[str]:
    return textwrap.wrap(one_line(label), LONGEST_LINE) or [""]


def _place_labels(data: Sequence[Spec], places: Sequence[float]) -> None:
    """Lifts each label clear of the one below it. `places` are shares of the height."""
    pairs = sorted(zip(places, data, strict=True), key=lambda pair: pair[0])
    labelled, taken = [(place * HEIGHT, d) for place, d in pairs if d["label"]], -math.inf
    front = [datum for _, datum in labelled if datum["is_front"]]
    for height, datum in labelled:
        lines = _lines(datum["label"])
        size = LETTER * max(map(len, lines))
        taken = max(height + 12, taken + LINE) + LINE * (len(lines) - 1)
        is_centred = not datum["is_front"] or datum is front[-1]
        reach = size / 2 if is_centred else 0
        datum |= {"lines": lines, "lift": taken - height, "size": size, "reach": reach}


def plot_svg(plot: Plot) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(dict(plot.spec), allowed_base_urls=[])
