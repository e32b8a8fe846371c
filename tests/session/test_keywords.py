import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.errors import BadInput
from pytest_retort.session.keywords import Keywords, Vocabulary

LEVELS = {
    "language": ["c", "cpp", "go"],
    "effort": ["xhigh", "low"],
    "model": ["claude-opus-5", "claude-opus-5.1", "org/my model"],
}
VOCABULARY = Vocabulary(levels=LEVELS, others={"high"})
CELLS = [
    {("language", language), ("effort", effort), ("model", model)}
    for language in LEVELS["language"]
    for effort in LEVELS["effort"]
    for model in LEVELS["model"]
]
SEEDED = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("expression", "count"),
    [
        ("", 18),
        ("c", 6),
        ("C", 6),
        ("language=c", 6),
        ("high", 0),
        ("claude-opus-5", 6),
        ("opus", 12),
        ("go and opus", 4),
        ("not (c or cpp) and low", 3),
        ("c or go and low", 9),
        ("'org/my model'", 6),
        ("model=org%2Fmy%20model", 6),
        ("language=rust", 0),
        ("language", 0),
    ],
)
def test_selects(expression, count):
    assert sum(map(Keywords(expression, VOCABULARY).matches, CELLS)) == count


@pytest.mark.parametrize(
    "expression", ["go low", "(go", "go)", "and go", "not", "''", "'go", "(" * 500]
)
def test_refuses(expression):
    with pytest.raises(BadInput, match="-k"):
        Keywords(expression, VOCABULARY)


def test_a_level_of_two_factors_means_the_given_one_or_is_refused():
    levels = {"prompt": ["none"], "tooling": ["none", "beads"]}
    keywords = Keywords("none", Vocabulary(levels=levels, implied={"prompt"}))
    assert keywords.matches({("prompt", "none"), ("tooling", "none")})
    assert not keywords.matches({("prompt", "none"), ("tooling", "beads")})
    with pytest.raises(BadInput, match="prompt=none or tooling=none"):
        Keywords("none", Vocabulary(levels=levels))


EXPRESSIONS = st.recursive(
    st.sampled_from(["c", "cpp", "go", "low", "xhigh"]),
    lambda inner: st.one_of(
        st.builds("not {}".format, inner),
        st.builds("({})".format, inner),
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
)


@SEEDED
@given(EXPRESSIONS)
def test_agrees_with_python_on_precedence(expression):
    for cell in CELLS:
        truth = {level: (f, level) in cell for f in LEVELS for level in LEVELS[f]}
        assert Keywords(expression, VOCABULARY).matches(cell) == eval(expression, truth)


@SEEDED
@given(st.text("()'\"= andortgc%é\t"))
def test_any_text_is_read_or_refused(expression):
    try:
        keywords = Keywords(expression, VOCABULARY)
    except BadInput as error:
        assert str(error).startswith("-k")
    else:
        assert keywords.matches(CELLS[0]) in (True, False)
