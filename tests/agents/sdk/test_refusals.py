"""A setting of the loop takes effect or is refused."""

import pytest

from pytest_retort.errors import BadInput
from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from tests.support.manual import examples

LOCAL = "kind: openai, model: qwen, base_url: 'http://127.0.0.1:8080/v1'"


@pytest.fixture(scope="module")
def known():
    return load_registry().known_names()


@pytest.fixture
def load(tmp_path, known):
    def load(text):
        (tmp_path / "m.yaml").write_text(text)
        return load_matrix(tmp_path / "m.yaml", known)

    return load


def matrix(profile, effort):
    factors = f"factors: {{agent: a, effort: {effort}}}"
    return f"tasks: [rest-api-crud]\n{factors}\nagents:\n  a: {{{profile}}}\n"


@pytest.mark.parametrize(
    ("profile", "effort", "said"),
    [
        ("kind: anthropic", "default", "has no model"),
        ("kind: anthropic, model: opus-5, auth: login", "default", "needs a key"),
        ("kind: anthropic, model: haiku", "low", "ignore or lower effort low"),
        ("kind: anthropic, model: sonnet-4.6", "xhigh", "ignore or lower effort xhigh"),
        ("kind: anthropic, model: haiku-4.5-fast", "default", "no fast mode"),
        ("kind: anthropic, model: opus-5, sampling: {top_p: 1}", "default", ":4: .*`top_p`"),
        ("kind: anthropic, model: sonnet-4.6, sampling: {top_k: 1}", "low", "thinks"),
        ("kind: anthropic, model: haiku, sampling: {min_p: 0}", "default", "`min_p`"),
        ("kind: openai, model: gpt-5.6-terra", "ultra", "no effort 'ultra'"),
        ("kind: openai, model: gpt-4.1", "low", "ignore or lower"),
        ("kind: openai, model: gpt-5.6-terra, sampling: {temperature: 1}", "low", "reasons"),
        ("kind: openai, model: gpt-4.1, sampling: {seed: 1}", "default", "Responses"),
        (LOCAL, "high", r"efforts: \[high\]"),
        (f"{LOCAL}, efforts: [low]", "high", "Use one of: low"),
        (f"{LOCAL}, sampling: {{temp: 1}}", "default", "no sampling setting `temp`"),
        (f"{LOCAL}, sampling: {{top_p: 95}}", "default", "from 0 to 1"),
        (f"{LOCAL}, sampling: {{temperature: nan}}", "default", "from 0 to 2"),
        (f"{LOCAL}, sampling: hot", "default", "not a mapping"),
        (f"{LOCAL}, context_length: 32k", "default", "whole number"),
        (f"{LOCAL}, api: soap", "default", "responses, chat"),
        (f"{LOCAL.replace('8080', '11434')}, sampling: {{top_k: 9}}", "default", "Ollama"),
    ],
)
def test_it_is_refused(load, profile, effort, said):
    with pytest.raises(BadInput, match=said):
        load(matrix(profile, effort))


@pytest.mark.parametrize(
    ("profile", "effort"),
    [
        (f"{LOCAL}, efforts: [low, high]", "high"),
        ("kind: anthropic, model: haiku, sampling: {temperature: 0}", "default"),
        ("kind: openai, model: gpt-4.1, sampling: {top_p: 0.9}", "default"),
    ],
)
def test_it_is_taken(load, profile, effort):
    assert [cell.effort for cell in load(matrix(profile, effort)).cells] == [effort]


def test_a_tooling_with_skills_is_refused(load, tmp_path):
    (tmp_path / "skill.md").write_text("Be brief.")
    text = matrix(LOCAL, "default, tooling: t") + "tooling:\n  t: {files: {NAME: skill.md}}"
    assert load(text.replace("NAME", "AGENTS.md")).cells
    with pytest.raises(BadInput, match=r"would ignore \.claude/"):
        load(text.replace("NAME", ".claude/skills/brief/SKILL.md"))


def test_the_example_in_the_docs_loads(load):
    [example] = examples("docs/agents.md#Our own agent", "yaml")
    assert [cell.profile.kind for cell in load(example).cells] == ["anthropic", "openai", "openai"]
