"""The loop with the real SDKs, against the scripted model."""

import time

import pytest

from pytest_retort.agents.logs.saved import read_log
from pytest_retort.testing import Call, Fail, Hang, Say, Shell, Tokens
from pytest_retort.testing.server import DUMMY_KEY
from pytest_retort.values.attempt import Ending, Price, Stop
from tests.support.agent_cells import calls, counts, served_counts
from tests.support.hermetic import refusing_url
from tests.support.project import is_alive

pytestmark = pytest.mark.slow


def test_a_malformed_call_is_answered_and_not_repeated(stage, api):
    script = [Call("shell", '{"command": "touch x'), Call("browse"), Call("shell", {"cmd": "ls"})]
    run, server = stage(api, script)
    attempt = run.run()
    last = server.requests[-1]
    assert (attempt.ending, last.api) == (Ending.FINISHED, api.replace("messages", "anthropic"))
    broken, unknown, lacking = last.question.tool_results
    assert "not a valid JSON" in broken and "no tool 'browse'" in unknown and "`command`" in lacking
    assert "touch x" not in last.text
    assert [call.failed for call in calls(attempt.steps)] == [True] * 3


def test_a_call_that_was_cut_off_is_not_run(stage, api):
    run, server = stage(api, [Shell("touch half", ends="cut_off"), Shell("touch whole")])
    assert run.run().ending == Ending.FINISHED
    assert "cut off" in server.requests[1].question.tool_results[0]
    assert [(run.workspace.path / name).exists() for name in ("half", "whole")] == [False, True]


def test_three_cut_offs_in_a_row_end_it(stage, api):
    run, server = stage(api, [Say("And so on", ends="cut_off")], options={"max_output_tokens": "7"})
    assert (run.run().ending, len(server.requests)) == (Ending.FINISHED, 3)
    assert server.requests[-1].question.prompt.count("cut off") == 2
    body = server.requests[0].body
    assert body.get("max_tokens", body.get("max_output_tokens")) == 7


def test_a_refusal_ends_it_and_is_the_models_doing(stage, api):
    run, server = stage(api, [Shell("touch x", ends="refusal")])
    assert (run.run().ending, len(server.requests)) == (Ending.FINISHED, 1)
    assert not (run.workspace.path / "x").exists()


def test_no_usage_is_unknown_and_some_is_partial(stage, api):
    run, _ = stage(api, [Say(reports_usage=False)])
    usage = run.run().usage
    assert (usage.tokens, usage.cost_usd, usage.turns) == (None, None, 1)
    run, server = stage(api, [Shell("true"), Say(reports_usage=False)])
    usage = run.run().usage
    assert usage.partial and counts(usage) == served_counts(server.served())


@pytest.mark.parametrize(
    ("api", "failure", "ending"),
    [
        ("messages", Fail(400, "prompt is too long: 9 tokens > 8 maximum"), Ending.CONTEXT_FULL),
        ("messages", Fail(400, "Your credit balance is too low"), Ending.QUOTA),
        ("responses", Fail(400, error={"code": "context_length_exceeded"}), Ending.CONTEXT_FULL),
        ("responses", Fail(429, error={"code": "insufficient_quota"}), Ending.QUOTA),
        ("chat", Fail(400, "request exceeds the available context size"), Ending.CONTEXT_FULL),
        ("chat", Fail(400, f"{DUMMY_KEY} may not do that"), Ending.BROKEN),
    ],
)
def test_errors_that_will_not_pass_are_not_retried(stage, api, failure, ending):
    run, server = stage(api, [failure])
    attempt = run.run()
    assert (attempt.ending, len(server.requests)) == (ending, 1)
    assert DUMMY_KEY not in f"{attempt}{run.log.read_text()}"


def test_passing_trouble_is_waited_out_and_is_no_turn(stage):
    trouble = Fail(529, times=2, headers={"Retry-After": "0.01"})
    run, server = stage("messages", [Shell("true"), trouble, Say()], limits={"max_turns": 2})
    attempt = run.run()
    assert [request.status for request in server.requests] == [200, 529, 529, 200]
    assert (attempt.ending, attempt.usage.turns, attempt.usage.partial) == ("finished", 2, False)


def test_a_long_wait_is_left_to_the_session(stage):
    run, _ = stage("responses", [Fail(429, headers={"Retry-After": "3600"})])
    attempt = run.run()
    assert attempt.ending == Ending.RATE_LIMIT
    assert attempt.retry_at == pytest.approx(time.time() + 3600, abs=60)


def test_time_that_runs_out_in_an_outage_is_not_the_models_fault(stage):
    outage = Fail(503, headers={"Retry-After": "50"})
    run, _ = stage("chat", [outage], limits={"timeout_minutes": 2 / 60})
    attempt = run.run()
    assert attempt.ending == Ending.OUTAGE and "time limit" in attempt.detail


def test_an_unreachable_server_gets_two_tries(stage):
    run, _ = stage("chat", [], base_url=f"{refusing_url()}/v1")
    attempt = run.run()
    assert attempt.ending == Ending.OUTAGE
    assert refusing_url().removeprefix("http://") in attempt.detail
    assert run.log.read_text().count('"type": "request"') == 2


def test_no_request_is_sent_that_would_overflow_the_context(stage):
    script = [Shell("true", usage=Tokens(input=n, output=10)) for n in (500, 995, 1200)]
    run, server = stage("chat", script, options={"context_length": "1000"})
    assert (run.run().ending, len(server.requests)) == (Ending.CONTEXT_FULL, 2)


def test_a_stop_ends_a_running_command(stage):
    run, _ = stage("chat", [Shell("echo $$ > p; mv p pid; sleep 600")])
    pid = run.workspace.path / "pid"
    stop = Stop(ending=Ending.CAPPED, detail="the budget is spent")
    with run.workspace.open() as box:
        attempt = run.run_in(box, lambda usage: stop if pid.exists() else None)
        assert not is_alive(int(pid.read_text()))
    assert (attempt.ending, attempt.usage.turns) == (Ending.CAPPED, 1)


def test_ctrl_c_in_a_request_keeps_the_usage_and_the_log_tells_it_too(stage):
    run, server = stage("messages", [Shell("echo hi"), Hang()])

    def interrupt(usage):
        if server.hanging.is_set():
            raise KeyboardInterrupt

    attempt = run.run(interrupt)
    assert attempt.keyboard_interrupt and attempt.usage.partial
    assert counts(attempt.usage) == served_counts(server.served())
    assert read_log(run.log) == (attempt.steps, attempt.usage)


def test_a_local_server_needs_no_key_and_gets_the_sampling(stage, monkeypatch):
    sampling = {"temperature": "0.6", "top_k": "20", "repetition_penalty": "1.05"}
    run, server = stage("chat", [Say()], options={"sampling": sampling}, price=Price(free=True))
    monkeypatch.delenv("OPENAI_API_KEY")
    usage = run.run().usage
    assert (usage.cost_usd, usage.cost_source) == (0, "free")
    sent = {"temperature": 0.6, "top_k": 20, "repetition_penalty": 1.05, "repeat_penalty": 1.05}
    assert sent.items() <= server.requests[0].body.items()


def test_claude_is_asked_to_cache_up_to_the_newest_message(stage):
    run, server = stage("messages", [Shell("true")] * 5, effort="high")
    run.run()
    last = server.requests[-1]
    assert last.text.count("cache_control") == 2  # the API allows four
    assert "cache_control" in last.body["messages"][-1]["content"][-1]
    assert last.body["thinking"] == {"type": "adaptive"}


def test_fast_mode_is_asked_for_and_priced(stage):
    costs = {}
    for model in ("opus-5", "opus-5-fast"):
        run, server = stage("messages", [Say()], model=model)
        costs[model] = run.run().usage.cost_usd
    assert (server.requests[0].model, server.requests[0].body["speed"]) == ("claude-opus-5", "fast")
    assert costs["opus-5-fast"] > costs["opus-5"]
