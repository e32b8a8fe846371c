import csv
import io
import json
import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_retort.reports import figures
from pytest_retort.reports.document import Column, Heading, Lines, Sentence, Shown, Table
from pytest_retort.reports.html.blocks import document_html
from pytest_retort.reports.render import as_csv, as_json, as_markdown, as_text, one_line

PIECES = ["<b>", "</script>", "[a](b)", "![", "1. ", "```", "&amp;", "---", "\x1b[2J", "\ud800"]
awkward = st.lists(st.sampled_from([*PIECES, *"\\`*_|#>-+=~$ \n\ra1é"]), max_size=8).map("".join)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
COLUMNS = [Column("name", "name"), Column("cost", "cost", figures.dollars), Column("raw")]
ROWS = [
    {"name": "漢字", "cost": Shown(12, "≥ $12"), "raw": float("nan")},
    {"name": "b", "cost": None, "raw": -1.5},
]


def holding(text):
    return [Heading(text), Sentence(text), Table("t", [Column("c", "c")], [{"c": f"{text}x"}])]


def test_text_aligns_columns_and_says_unknown():
    assert as_text([Table("t", COLUMNS, ROWS)]).splitlines() == [
        "name     cost",
        "漢字    ≥ $12",
        "b     unknown",
    ]


def test_an_upright_table_wraps_long_cells():
    table = Table("t", COLUMNS[:1], [{"name": "one two"}, {"name": "3"}], ("a", "b"), wrap=4)
    assert as_text([table]).splitlines() == ["      a    b", "name  one  3", "      two"]


def test_json_and_csv_hold_raw_values():
    document = [Table("t", COLUMNS, ROWS[:1]), Sentence("Mind."), Table("t", COLUMNS, ROWS[1:])]
    rows = [{"name": "漢字", "cost": 12, "raw": None}, {"name": "b", "cost": None, "raw": -1.5}]
    assert json.loads(as_json(document)) == {"t": rows, "notes": ["Mind."]}
    assert as_csv(document) == "name,cost,raw\n漢字,12,\nb,,-1.5\n"


@quick
@given(awkward)
def test_markup_stays_text_in_markdown(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    html = parser.render(as_markdown([*holding(text), Lines("log", [text, "x"])]))
    tags = set(re.findall(r"<(\w+)", html))
    assert tags <= {"h1", "p", "table", "thead", "tbody", "tr", "th", "td", "pre", "code"}
    assert html.count("<pre>") == 1
    assert unescape(re.search("<td>(.*)</td>", html)[1]) == one_line(f"{text}x")
    assert unescape(re.search("<h1>(.*)</h1>", html)[1]) == one_line(text)


@quick
@given(awkward)
def test_markup_stays_text_in_html_and_a_terminal(text):
    document = [*holding(text), Lines("log", [text])]
    html = document_html(document, frozenset())
    assert not {"b", "/script"} & set(re.findall(r"<([/\w]+)", html))
    assert not {"\x1b", "\r", "\ud800"} & set(as_text(document) + html)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_a_formula_stays_text_in_csv(text):
    (row,) = csv.DictReader(io.StringIO(as_csv(holding(text))))
    assert row["c"].startswith("'")


def test_a_small_figure_never_reads_as_none_or_all():
    shown = [figures.dollars(0.004), figures.percent(0.996), figures.percent(0.004)]
    assert shown == ["$0.0040", "99.6%", "0.4%"]
