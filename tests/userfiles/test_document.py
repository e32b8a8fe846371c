import contextlib
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from pytest_retort.errors import BadInput
from pytest_retort.matrix.schema import Share
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.schema import Count, Dollars, Positive
from tests.support.userfiles import refusal, seeded, write


@pytest.fixture
def read(tmp_path):
    return lambda text, name="f.yaml": read_document(write(tmp_path, {name: text}) / name)


def value_of(document, kind):
    return TypeAdapter(kind).validate_python(document.entries()["a"])


def test_json_is_read_by_its_own_rules_and_not_by_yamls(read):
    text = '{"a":"\\ud83d\\ude00 \\/ \\\\\\" é\x85\u2028",\n\t"b":[true,null,"null","x\n y",1.10]}'
    document = read(text.encode(), "f.json")
    assert document.plain() == {
        "a": '😀 / \\" é\x85\u2028',
        "b": ["true", None, "null", "x\n y", "1.10"],
    }
    assert document.entries()["b"].place.line == 2


def test_scalars_stay_as_typed(read):
    document = read("a: [5.10, off, 010, 1e3, 2026-01-02, 'null', null, '']")
    assert document.plain() == {"a": ["5.10", "off", "010", "1e3", "2026-01-02", "null", None, ""]}


@pytest.mark.parametrize("name", ["f.yaml", "f.json"])
def test_values_know_their_lines(read, name):
    document = read('{"a": 1,\n\n "b": [\n  "x",\n  5.10]}', name)
    assert document.entries()["b"].place.line == 3
    assert [(i.text(), i.place.line) for i in document.entries()["b"].items()] == [
        ("x", 4),
        ("5.10", 5),
    ]


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later(read):
    document = read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}")
    assert document.plain()["c"] == {"x": "3", "y": "1", "z": "2"}


def test_a_key_that_only_holds_anchors_is_no_setting_but_a_typo_is(read):
    fields = read("defaults: &d {a: 1}\nx-note: hi\nLimits : *d").fields(["limits"])
    assert list(fields) == ["limits"]
    error = refusal(read("name: x\nlimts: &d {a: 1}").fields, ["name", "limits"])
    assert error.place.line == 2
    assert "Did you mean 'limits'?" in error.cure


def test_a_file_indented_with_tabs_is_read_but_tabs_in_a_text_stay(read):
    assert read(b"a:\n\t- b: 1\n\t\tc: 2\n").plain() == {"a": [{"b": "1", "c": "2"}]}
    assert read(b"a: |\n  func f() {\n  \treturn\n").plain() == {"a": "func f() {\n\treturn\n"}


def test_spaces_from_a_web_page_are_spaces(read):
    text = "a:\u00a01\nb:\n\u00a0\u00a0c:\u00a0x\nd:\n  e: 2".encode()
    assert read(text).plain() == {"a": "1", "b": {"c": "x"}, "d": {"e": "2"}}


def test_a_decimal_comma_survives_inside_braces(read):
    document = read("{a: 2,5, b: [1,2], c: 0,25}")
    assert document.plain() == {"a": "2,5", "b": ["1", "2"], "c": "0,25"}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
MERGES = LAUGHS.replace("[x, x]", "{k: v}").replace("[*", "{<<: [*").replace("]\n", "]}\n")
NESTED_BY_ALIAS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("f.yaml", "a: 1\nb: 2\na: 3", 3, "also on line 1"),
        ("f.json", '{"a": 1,\n"a": 2}', 2, "Duplicate key 'a'"),
        ("f.yaml", "a: 1\nb: [1, 2\nc: 3", 3, "starts on line 2"),
        ("f.yaml", "a:\n  b: 1\n\tc: 2", 3, "tabs and spaces"),
        ("f.yaml", f"a: {'x' * 200}\nb: \x07", 2, "control character"),
        ("f.yaml", "a: 1\n---\nb: 2", 3, "second document"),
        ("f.yaml", "a: &a [*a]", 1, "no finished anchor"),
        ("f.yaml", "a: !!python/name:os.getcwd ''", 1, "tag"),
        ("f.yaml", "a: {[1]: 2}", 1, "key must be text"),
        ("f.json", '{"a":\n"\\ud83d"}', 2, "no character"),
        ("f.yaml", "```yaml\na: 1\n```", 1, "Markdown fence"),
        ("f.json", '{"a": 1\n"b": 2}', 2, "Broken JSON"),
        pytest.param("f.yaml", LAUGHS, 15, "100,000 values", id="aliases that double"),
        pytest.param("f.yaml", MERGES, 15, "100,000 values", id="merges that double"),
        pytest.param("f.yaml", NESTED_BY_ALIAS, 50, "50 levels", id="nested by alias"),
        pytest.param("f.yaml", "[" * 100_000, 1, "50 levels", id="nested yaml"),
        pytest.param("f.json", "[" * 100_000, None, "50 levels", id="nested json"),
    ],
)
def test_a_broken_document_is_refused_at_its_line(read, name, text, line, words):
    error = refusal(read, text, name)
    assert words in str(error)
    assert error.place.line == line


def test_keys_that_differ_only_in_case_are_duplicates(read):
    assert "Duplicate" in refusal(read("max_turns: 1\nMax-Turns: 2").fields, ["max_turns"]).problem


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[("0,5", 0.5), ("0,250", 0.25), ("1.234,5", 1234.5), ("1,234.5", 1234.5)],
        *[("1 500", 1500), ("1.250", 1.25), ("1e3", 1000), ("1,000,000", 1e6)],
    ],
)
def test_numbers_as_people_write_them(read, text, number):
    assert value_of(read(f"a: {text}"), Positive) == number


def test_a_unit_is_read_where_it_fits(read):
    assert (value_of(read("a: $5"), Dollars), value_of(read("a: 80%"), Share)) == (5, 0.8)


@pytest.mark.parametrize(
    "text", ["1,500", "nan", ".inf", "1e999", "-1", "0", "soon", "1,2,3", "[]", "$5", "5%"]
)
def test_what_is_not_plainly_a_positive_number_is_refused(read, text):
    assert refusal(value_of, read(f"\nb: 1\na: {text}"), Positive).place.line == 2


def test_a_count_with_a_point_is_not_guessed(read):
    assert "2 or 2000" in refusal(value_of, read("a: 2.000"), Count).problem


WORDS = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=8)
VALUES = st.recursive(
    WORDS | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@seeded
@given(VALUES)
def test_what_a_library_writes_is_read_back(read, value):
    assert read(yaml.safe_dump(value).encode()).plain() == value
    assert read(json.dumps(value, indent="\t").encode(), "f.json").plain() == value


@seeded
@given(st.binary(max_size=30) | st.text("a1:-,[]{}&*!|<'\"#% \t\n", max_size=30).map(str.encode))
def test_any_bytes_are_read_or_refused(read, data):
    for name in ("f.yaml", "f.json"):
        with contextlib.suppress(BadInput):
            assert read(data, name).place.file.name == name
