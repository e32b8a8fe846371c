import contextlib
import itertools

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.errors import BadInput
from pytest_retort.matrix.schema import MatrixFile
from tests.support.userfiles import MATRIX_KEYS, refusal, seeded


def stacks(matrix):
    return [" ".join([cell.task.name, *cell.factors.values()]) for cell in matrix.cells]


def test_cells_come_by_task_then_stack_then_replicate(load):
    matrix = load("""
        tasks: [a, {source: only-go, replicates: 1}]
        replicates: 2
        factors: {model: [opus-4.8, gpt-5.10], effort: off}
        """)
    assert [(c.task.name, c.language, c.agent, c.model, c.replicate) for c in matrix.cells] == [
        ("a", "python", "claude-code", "claude-opus-4-8", 1),
        ("a", "python", "claude-code", "claude-opus-4-8", 2),
        ("a", "python", "codex", "gpt-5.10", 1),
        ("a", "python", "codex", "gpt-5.10", 2),
        ("only-go", "go", "claude-code", "claude-opus-4-8", 1),
        ("only-go", "go", "codex", "gpt-5.10", 1),
    ]
    assert matrix.cells[0].factors == {"model": "opus-4.8", "effort": "off"}
    assert (matrix.name, matrix.cells[0].experiment, matrix.notes) == ("exp", "exp", ())


def test_keys_and_built_in_levels_take_any_letter_case(load):
    text = "tasks: a\nfactors: {language: go, agent: codex, effort: xhigh, prompt: tdd}"
    shouted = text.upper().replace(": A\n", ": a\n")
    assert load(shouted).cells == load(text).cells


def test_exclude_removes_and_include_adds(load):
    matrix = load("""
        tasks: [a, only-go]
        factors: {language: [python, go], effort: [low, high, max], agent: codex}
        exclude:
          - {language: Go, effort: [high, max]}
          - {task: a, effort: max}
          - {task: only-go, effort: minimal}
        include:
          - {language: go, effort: minimal}
          - {task: only-go, language: go, effort: max}
          - {language: python, effort: low}
        """)
    assert stacks(matrix) == [
        "a python low codex",
        "a python high codex",
        "a go low codex",
        "a codex go minimal",
        "only-go go low codex",
        "only-go codex go max",
    ]
    assert matrix.notes == ("only-go runs only in go.",)


def test_an_include_is_one_stack_even_if_it_leaves_a_factor_out(load):
    matrix = load("tasks: a\nfactors: {model: gpt-5, effort: [low, max]}\ninclude: {language: c}")
    assert stacks(matrix)[2:] == ["a gpt-5 c"]
    assert "line 3 names no effort" in matrix.notes[0]


def test_includes_alone_are_a_matrix(load):
    matrix = load("tasks: a\ninclude: [{model: gpt-5}, {agent: noop}]")
    assert stacks(matrix) == ["a gpt-5", "a noop"]


def test_a_profile_keeps_its_model_in_an_include_and_loses_it_aloud_in_the_grid(load):
    start = "tasks: a\nagents: {local: {kind: openai, model: qwen}}\n"
    included = load(start + "factors: {model: gpt-5}\ninclude: {agent: local}")
    assert [cell.model for cell in included.cells] == ["gpt-5", "qwen"]
    crossed = load(start + "factors: {model: gpt-5, agent: local}")
    assert crossed.cells[0].model == "gpt-5"
    assert crossed.notes == ("The factor `model` replaces the own model of: local.",)
    assert "in no cell: local" in load(start + "factors: {model: gpt-5}").notes[0]


def test_an_agent_without_a_model_runs_once_beside_those_with_one(load):
    matrix = load("tasks: a\nfactors: {agent: [noop, codex], model: [gpt-1, gpt-2], effort: low}")
    assert stacks(matrix) == ["a noop", "a codex gpt-1 low", "a codex gpt-2 low"]
    assert matrix.notes == ("noop calls no model, so it runs without model, effort.",)


def test_a_command_agent_reads_any_factor_as_typed(load):
    matrix = load("""
        tasks: a
        agents: {mine: {kind: command, command: [./run, 5.10]}}
        factors: {agent: mine, Top-P: [5.10, 5.1, "a/b: 日本"]}
        """)
    assert [cell.factors["top_p"] for cell in matrix.cells] == ["5.10", "5.1", "a/b: 日本"]
    assert matrix.cells[0].profile.options == {"command": ["./run", "5.10"]}


def test_an_agent_is_asked_once_for_each_distinct_setting(load, known):
    matrix = load("""
        tasks: a
        replicates: 5
        factors: {model: [gpt-1, gpt-2], prompt: [none, tdd], framework: [flask, django]}
        """)
    assert (len(matrix.cells), len(known.agents["codex"].asked)) == (40, 2)
    assert len({(cell.prompt_text, cell.framework, cell.model) for cell in matrix.cells}) == 8


def test_a_prompt_beside_the_matrix_wins(load, tmp_path):
    text = "tasks: a\nfactors: {agent: noop, prompt: [none, neutral, tdd, bdd, atdd, terse]}"
    matrix = load(text, {"prompts/TDD.md": "Mine.\r\n".encode("utf-16"), "prompts/terse.md": "Go."})
    texts = {cell.prompt: cell.prompt_text for cell in matrix.cells}
    assert (texts["none"], texts["TDD"], texts["terse"]) == ("", "Mine.", "Go.")
    assert len(set(texts.values())) == 6
    assert set(matrix.files) == {
        tmp_path / name for name in ("exp.yaml", "a", "prompts/TDD.md", "prompts/terse.md")
    }
    assert "empty" in refusal(load, text, {"prompts/terse.md": " "}).problem


def test_the_header_names_the_encoding_of_a_file_that_is_not_unicode(load, tmp_path):
    prompt = {"a/task.yaml": "prompt: Dodaj książkę".encode("cp1250")}
    matrix = load("tasks: a\nfactors: {agent: noop}", prompt)
    assert matrix.cells[0].task.prompt == "Dodaj książkę\n"
    [note] = matrix.notes
    assert note.startswith(f"{tmp_path}/a/task.yaml is not Unicode, and was read as Windows-1250.")


PLAIN = "tasks: a\nfactors: {model: gpt-5}\n"
MINE = "tasks: a\nagents: {mine: {kind: command}}\n"
HUGE = MINE + "factors:\n  agent: mine\n" + "".join(f"  f{n}: [a, b]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "no tasks"),
        ("- a", 1, "must be a mapping"),
        ("name: x\ntasks: []", 2, "no tasks"),
        ("tasks: a", 1, "no agent and no model"),
        (PLAIN + "replicate: 2", 3, "Did you mean 'replicates'?"),
        (PLAIN + "timeout_minutes: 2", 3, "belongs under `limits`"),
        (PLAIN + "replicates: 0", 3, "above 0"),
        (PLAIN + "replicates: 1.5", 3, "whole number"),
        (PLAIN + "replicates: 100001", 2, "100,001 cells"),
        (HUGE, 3, "limit is 100,000"),
        (PLAIN + "attempts: 3", 3, "at most 2"),
        (PLAIN + "limits:\n  timeout: 5", 4, "Did you mean 'timeout_minutes'?"),
        (PLAIN + "limits:\n  cost_usd: 0", 4, "`none` for no limit"),
        (PLAIN + "limits:\n  max_turns: 13", 4, "would ignore max_turns"),
        (PLAIN + "limits:\n  cost_usd: 50%", 4, "must be a number, not '50%'"),
        (PLAIN + "limits:\n  timeout_minutes: $30", 4, "must be a number, not '$30'"),
        (PLAIN + "expect: {pass_rate: $1}", 3, "must be a number"),
        (PLAIN + "replicates: 200%", 3, "must be a number"),
        (PLAIN + "design: cells.csv", 3, "--retort-design"),
        (PLAIN + "sandbox: doker", 3, "Did you mean 'docker'?"),
        (PLAIN + "expect: {pass_rate: 80}", 3, "at most 1"),
        (PLAIN + "design: {fraction: 0.5, runs: 2}", 3, "either"),
        (PLAIN + "judge: {model: qwen}", 3, "Add `agent:`"),
        (PLAIN + "judge: {agent: codex}", 3, "no model"),
        (PLAIN + "tooling: [beads]", 3, "under `factors`"),
        (PLAIN + "tooling: {x: {files: absent.md}}", 3, "There is no"),
        (PLAIN + "tooling: {x: {files: {../up: a}}}", 3, "leaves"),
        (PLAIN + "tooling: {x: {mcp_servers: {s: {}}}}", 3, "`command` or `url`"),
        (PLAIN + "prices: {m: {input: 1}}", 3, "no `output`"),
        (PLAIN + "agents:\n  x: {model: m}", 4, "no `kind`"),
        (PLAIN + "agents:\n  x: {kind: codx}", 4, "Did you mean 'codex'?"),
        (PLAIN + "agents:\n  codex: {base-ur: x}", 4, "Did you mean 'base_url'?"),
        (PLAIN + "agents:\n  codex: {base_url: localhost}", 4, "http://"),
        (PLAIN + "agents:\n  codex: {sampling: {top_k: 1}}", 4, "would ignore `sampling`"),
        (PLAIN + "agents:\n  codex:\n    auth: login", 5, "would ignore auth"),
        (PLAIN + "exclude: {model: gpt-5}", 3, "selects nothing"),
        (PLAIN + "exclude: {model: gpt5}", 3, "Did you mean 'gpt-5'?"),
        (PLAIN + "exclude: {modle: gpt-5}", 3, "Did you mean 'model'?"),
        (PLAIN + "exclude: {task: b}", 3, "Unknown task 'b'"),
        (PLAIN + "exclude: [{}]", 3, "is empty"),
        (PLAIN + "include: {efort: low}", 3, "Did you mean 'effort'?"),
        (PLAIN + "include: {language: rsut}", 3, "Did you mean 'rust'?"),
        (PLAIN + "include: {agent: codex}", 3, "paid for twice"),
        ("name: x\ntasks: [rest-api-curd]", 2, "Did you mean 'rest-api-crud'?"),
        ("name: x\ntasks: [./absent]", 2, "there is no folder"),
        ("tasks:\n  - a\n  - ./a", 3, "Duplicate task"),
        ("tasks:\n  - only-go\nfactors: {agent: noop, language: c}", 2, "only be done in go"),
        ("tasks: a\nfactors:\n  model: gpt-5\n  efort: [a, b]", 4, "Did you mean 'effort'?"),
        ("tasks: a\nfactors:\n  modle: gpt-5", 3, "Did you mean 'model'?"),
        ("tasks: a\nfactors:\n  model: []", 3, "is empty"),
        ("tasks: a\nfactors:\n  model:\n    - gpt-5\n    -", 5, "is empty"),
        ("tasks: a\nfactors:\n  model: gpt-5, gpt-6", 3, "[one, two]"),
        ("tasks: a\nfactors:\n  model: llama", 3, "No agent is known"),
        ("tasks: a\nfactors:\n  agent: claude", 3, "Did you mean 'claude-code'?"),
        ("tasks: a\nfactors:\n  prompt: terse", 3, "prompts/terse.md"),
        ("tasks: a\nfactors:\n  tooling: bead", 3, "Did you mean 'beads'?"),
        ("tasks: a\nfactors:\n  rep: [1, 2]", 3, "cannot be a factor"),
        ("tasks: a\nfactors:\n  language:\n    - go\n    - Go", 5, "also on line 4"),
        ("tasks: a\nfactors:\n  model:\n    - opus-4.8\n    - claude-opus-4-8", 5, "twice"),
        ("tasks: a\nfactors:\n  model: gpt-5\n  effort:\n    - low\n    - bogus", 6, "ignore"),
        ("tasks: a\nfactors:\n  agent: noop\n  model: [a, b]", 4, "would ignore model"),
        (MINE + "factors:\n  agent: [mine, codex]\n  size: [s, l]", 5, "codex would ignore"),
        (MINE + "factors: {agent: mine}\njudge: {agent: mine, model: m}", 4, "cannot judge"),
    ],
    ids=lambda value: str(value)[-28:],
)
def test_bad_input_is_refused_with_file_line_and_cure(load, tmp_path, text, line, words):
    error = refusal(load, text)
    assert words in str(error)
    assert (error.place.file, error.place.line) == (tmp_path / "exp.yaml", line)


LEVELS = {"language": ["go", "c", "rust"], "model": ["gpt-1", "opus-2"], "effort": ["low", "max"]}
RULES = st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in LEVELS.items()})


@seeded
@given(st.lists(RULES.filter(lambda rule: len(rule) > 1), max_size=3), st.integers(1, 3))
def test_the_cells_are_the_product_less_the_excluded(load, exclude, replicates):
    file = {"tasks": "a", "factors": LEVELS, "exclude": exclude, "replicates": replicates}
    product = [dict(zip(LEVELS, row, strict=True)) for row in itertools.product(*LEVELS.values())]
    kept = [stack for stack in product if not any(r.items() <= stack.items() for r in exclude)]
    cells = load(yaml.safe_dump(file, sort_keys=False)).cells
    assert [(cell.factors, cell.replicate) for cell in cells] == list(
        itertools.product(kept, range(1, replicates + 1))
    )


WORDS = st.sampled_from(["a", "codex", "gpt-5", "none", "1", "", "~x/\0", "levels", "task", "'"])
ANYTHING = st.recursive(
    WORDS | st.none(),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(WORDS | st.sampled_from(sorted(MATRIX_KEYS)), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("key", MatrixFile.model_fields)
@settings(seeded, max_examples=25)
@given(ANYTHING)
def test_any_value_of_any_key_is_read_or_refused(load, key, value):
    with contextlib.suppress(BadInput):
        assert load(yaml.safe_dump({"tasks": "a", "factors": {"model": "gpt-5"}, key: value})).cells


def test_two_models_without_dashes_are_not_one(load):
    text = "tasks: rest-api-crud\nfactors:\n  model:\n    claude-opus-5\n    claude-sonnet-5\n"
    assert "[one, two]" in refusal(load, text).cure
