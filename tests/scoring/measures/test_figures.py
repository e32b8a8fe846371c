import pytest

from pytest_retort.scoring.measures.static import measure_folder
from tests.support.measures import SAMPLES, WITHOUT_LIZARD, read
from tests.support.scoring import registry

WITH_LIZARD = [name for name in SAMPLES if name not in WITHOUT_LIZARD]
SIGN = SAMPLES["python"].function()


def pick(figures, *names):
    return tuple(figures[name] for name in names)


def lines(figures):
    return pick(figures, "source_lines", "test_lines", "comment_lines")


def test_every_language_has_a_sample():
    assert SAMPLES.keys() == registry().languages.keys()


@pytest.mark.parametrize("language", SAMPLES)
def test_lines_are_sorted_into_source_tests_and_comments(tmp_path, language):
    sample = SAMPLES[language]
    files = {
        sample.source: f"\n{sample.comment}\n\n{sample.function()}",
        sample.test: f"{sample.comment}\n{sample.function(3)}",
        "README.md": "Signs.\n",
    }
    figures = read(tmp_path, files, language)
    assert lines(figures) == (5, 6, 2)
    assert pick(figures, "files", "dependencies", "duplication") == (3, 0, 0)


@pytest.mark.parametrize("language", WITH_LIZARD)
def test_a_longer_and_more_branching_function_scores_lower(tmp_path, language):
    sample = SAMPLES[language]
    good = read(tmp_path, {sample.source: sample.function()}, language)
    bad = read(tmp_path, {sample.source: sample.function(12)}, language)
    assert pick(good, "function_length", "complexity") == (5, 3)
    assert pick(bad, "function_length", "complexity") == (15, 13)
    assert 0 < bad["maintainability"] < good["maintainability"] < 1


@pytest.mark.parametrize("language", WITH_LIZARD)
def test_padding_does_not_raise_maintainability(tmp_path, language):
    sample = SAMPLES[language]
    program = sample.function(8) * 2

    def score(text):
        return read(tmp_path, {sample.source: text}, language)["maintainability"]

    trivial = "".join(f"{sample.trivial}\n".replace("N", str(n)) for n in range(50))
    assert score(program.replace("\n", f"\n\n{sample.comment}\n")) == score(program)
    assert score(program + trivial) == score(program)
    assert score(program + sample.function(8)) < score(program)


@pytest.mark.parametrize("language", WITHOUT_LIZARD)
def test_a_missing_reader_costs_only_the_figures_that_need_it(tmp_path, language):
    sample = SAMPLES[language]
    figures = read(tmp_path, {sample.source: sample.function(8) * 2}, language)
    reason = f"lizard cannot read {language.title()}"
    assert pick(figures, "function_length", "complexity", "maintainability") == (reason,) * 3
    assert figures["duplication"] > 0.4


def test_a_venv_or_a_build_folder_changes_nothing(tmp_path):
    before = read(tmp_path, {"a.py": SIGN, "pyproject.toml": "", ".gitignore": "build/\n"})
    folders = ("env/lib", "build/lib", "dist", "node_modules/x", "__pycache__")
    litter = {f"{folder}/big.py": SAMPLES["python"].function(40) for folder in folders}
    litter |= {"env/pyvenv.cfg": "", "env/requirements.txt": "flask\n", "uv.lock": "x\n"}
    assert read(tmp_path, litter) == before
    assert before["source_lines"] == 5


def test_a_docstring_is_a_comment_and_a_query_is_not(tmp_path):
    text = 'def f():\n    r"""A\n\n    B"""\n    run(\n        """SELECT\n        1"""\n    )\n'
    assert lines(read(tmp_path, {"a.py": text})) == (5, 0, 2)


def test_a_directive_is_code(tmp_path):
    text = "#include <stdio.h>\n/* one\n   two */\nint x; // three\n"
    assert lines(read(tmp_path, {"a.c": text}, "c")) == (2, 0, 2)


def test_rusts_inline_tests_are_tests(tmp_path):
    sample = SAMPLES["rust"]
    inner = "".join(f"    {line}\n" for line in sample.function(9).splitlines())
    text = f"/// Signs.\n{sample.function()}#[cfg(test)]\nmod tests {{\n{inner}}}\n"
    figures = read(tmp_path, {"a.rs": text}, "rust")
    assert (*lines(figures), figures["complexity"]) == (5, 15, 1, 3)


def test_a_copy_is_repeated_but_shared_imports_are_not(tmp_path):
    imports = "".join(f"import m{number}\n" for number in range(6))
    renamed = SAMPLES["python"].function(4).replace("sign", "other").replace(" == ", "  == ")
    files = {"a.py": imports + SAMPLES["python"].function(4), "b.py": imports + renamed}
    assert pick(read(tmp_path, files), "repeated_lines", "duplication") == (6, 6 / 26)


@pytest.mark.parametrize("comment", ["# #lizard forgives", "# GENERATED CODE"])
def test_a_comment_cannot_hide_a_function(tmp_path, comment):
    assert read(tmp_path, {"a.py": f"{comment}\n{SIGN}"})["complexity"] == 3


def test_a_script_has_branches_but_no_function(tmp_path):
    figures = read(tmp_path, {"a.py": "if a:\n    b()\nwhile c:\n    d()\n"})
    assert figures["complexity"] == 3
    assert "no function" in figures["function_length"]
    assert "no function" in figures["maintainability"]


def test_no_source_is_not_a_perfect_score(tmp_path):
    figures = read(tmp_path, {"test_a.py": SIGN, "a.py": "# To do.\n"})
    assert lines(figures) == (0, 5, 1)
    reasons = pick(figures, "duplication", "lint_per_kloc", "code_quality", "maintainability")
    assert set(reasons) == {"the work adds no Python source"}


def test_a_folder_is_never_linted(tmp_path):
    figures = read(tmp_path, {"a.py": SIGN})
    assert "no sandbox" in figures["lint_per_kloc"]
    assert "no sandbox" in figures["code_quality"]


def test_an_unknown_language_has_no_figures(tmp_path):
    assert set(read(tmp_path, {}, "cobol").values()) == {"no built-in language is named 'cobol'"}


def test_a_folder_gets_the_figures_of_a_cell(tmp_path):
    registered = {name for measure in registry().measures for name in measure.names}
    assert registered - measure_folder(tmp_path, "go").keys() == {"downloaded_mb"}
