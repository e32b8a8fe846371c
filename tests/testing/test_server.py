"""The scripted model, as the providers' own SDKs see it."""

import subprocess
import sys

import anthropic
import openai
import pytest

from pytest_retort.task.load import load_task
from pytest_retort.testing import Fail, ModelServer, PlaySolution, Say, Shell, Tokens, Write
from pytest_retort.testing.__main__ import main
from pytest_retort.workspace.sources import lay_seed, lay_solution
from tests.support.project import Project

USED = Tokens(input=1, cached=20, cache_write=300, output=4000)
SCRIPT = [Shell("ls", usage=USED), Say("Bye.")]
HELLO = {"role": "user", "content": "Hello."}
TOOL = {"name": "shell", "input_schema": {"type": "object"}}


def claude(server):
    return anthropic.Anthropic(base_url=server.url, api_key="dummy", max_retries=0)


def message(server, messages, *, stream=False):
    request = {"model": "m", "max_tokens": 9, "tools": [TOOL], "messages": messages}
    with claude(server) as client:
        if not stream:
            return client.messages.create(**request, output_config={"effort": "low"})
        with client.messages.stream(**request, output_config={"effort": "low"}) as events:
            return events.get_final_message()


def response(server, items, *, stream):
    tools = [{"type": "function", "name": "shell", "parameters": {}}]
    request = {"model": "m", "tools": tools, "input": items, "reasoning": {"effort": "low"}}
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="dummy", max_retries=0) as client:
        if not stream:
            return client.responses.create(**request)
        with client.responses.stream(**request) as events:
            return events.get_final_response()


@pytest.mark.parametrize("stream", [False, True])
def test_messages(stream):
    with ModelServer(SCRIPT) as server:
        first = message(server, [HELLO], stream=stream)
        [call] = first.content
        made = {"role": "assistant", "content": [{"type": "tool_use", "id": call.id}]}
        assert message(server, [HELLO], stream=stream).content[0].input == {"command": "ls"}
        assert message(server, [HELLO, made], stream=stream).content[0].text == "Bye."
    usage = first.usage
    assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (1, 20, 4000)
    assert (server.requests[0].effort, server.requests[0].key) == ("low", "dummy")


@pytest.mark.parametrize("stream", [False, True])
def test_responses(stream):
    with ModelServer(SCRIPT) as server:
        first = response(server, [HELLO], stream=stream)
        [call] = first.output
        made = {"type": "function_call", "call_id": call.call_id}
        assert response(server, [HELLO, made], stream=stream).output_text == "Bye."
    assert call.arguments == '{"command": "ls"}'
    assert (first.usage.input_tokens, first.usage.input_tokens_details.cached_tokens) == (321, 20)
    assert (server.requests[0].effort, server.requests[0].served) == ("low", USED)


def test_a_passing_failure_passes():
    with ModelServer([Fail(429, times=1), Say("Back.", usage=USED)]) as server:
        with pytest.raises(anthropic.RateLimitError):
            message(server, [HELLO])
        assert message(server, [HELLO]).content[0].text == "Back."
    assert ([request.status for request in server.requests], server.served()) == ([429, 200], USED)


def play(step, prompt, folder):
    with ModelServer([step]) as server:
        content = message(server, [{"role": "user", "content": prompt}]).content
    if content[-1].type == "tool_use":
        subprocess.run(content[-1].input["command"], shell=True, check=True, cwd=folder)
    return content[0].text


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_an_agent_with_only_a_shell_can_write(tmp_path):
    play(Write({"a b/c": "it's $HOME\n"}), "Hello.", tmp_path)
    assert (tmp_path / "a b/c").read_text() == "it's $HOME\n"


def test_each_solution_of_a_seeded_task_is_played_exactly(tmp_path):
    task = load_task("py-catalog-reservations")
    assert len(task.solutions) > 1
    for name in task.solutions:
        played, laid = tmp_path / name / "played", tmp_path / name / "laid"
        for folder in (played, laid):
            folder.mkdir(parents=True)
            lay_seed(task, folder)
        lay_solution(task, name, "python", laid)
        play(PlaySolution(name), f"# Task: {task.name}\n\nLanguage: Python\n", played)
        assert contents(played) == contents(laid), name


@pytest.mark.parametrize("args", [[], ["no-such-program"], ["--task", "no-such-task", "true"]])
def test_a_bad_command_line_is_a_usage_error(args):
    with pytest.raises(SystemExit, match="2"):
        main(args)


@pytest.mark.slow
@pytest.mark.parametrize(("solution", "status"), [("reference", "passed"), ("absent", "error")])
def test_a_free_trial_knows_the_matrixs_own_tasks(tmp_path, solution, status):
    project = Project(tmp_path / "project")
    project.write("greet/solutions/reference/shell/greeting", "hello")
    project.matrix(factors={"agent": "anthropic", "model": "claude-haiku-4-5"})
    trial = [sys.executable, "-m", "pytest_retort.testing", "--solution", solution]
    subprocess.run([*trial, "pytest", "--retort-matrix", "m.yaml"], cwd=project.path)
    [row] = project.rows()
    assert row["status"] == status
    assert status == "passed" or "no solution 'absent'" in row["reason"]
