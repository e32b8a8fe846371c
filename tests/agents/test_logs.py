"""The log readers: on recorded logs, and on whatever an agent may print."""

import json
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.agents.command import Command, CommandLog
from pytest_retort.agents.logs import raw as rawlog
from pytest_retort.agents.logs import steps
from pytest_retort.agents.logs.claude import ClaudeLog
from pytest_retort.agents.logs.codex import CodexLog
from pytest_retort.agents.logs.gemini import GeminiLog
from pytest_retort.agents.logs.hermes import HermesLog
from pytest_retort.agents.logs.omp import OmpLog
from pytest_retort.agents.logs.opencode import OpencodeLog
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.logs.saved import read_log
from pytest_retort.agents.logs.transcript import read_steps, write_trajectory
from pytest_retort.values.attempt import Attempt, Ending, Step, ToolCall, Usage
from tests.support.agent_cells import calls, cell_for, counts
from tests.support.programs import outside_data

FOUR, TWO, NONE = (1360, 10000, 2900, 260), (1110, 3000, 2200, 110), (0, 0, 0, 0)
DELEGATED, UNKNOWN = (11230, 7300, 2500, 1980), (None,) * 4
# Where cache writes were served as fresh input.
FOUR_FRESH, TWO_FRESH = (4260, 10000, 0, 260), (3310, 3000, 0, 110)
READERS = {"claude": ClaudeLog, "codex": CodexLog, "gemini": GeminiLog, "opencode": OpencodeLog}
quick = settings(derandomize=True, database=None, deadline=None, max_examples=80)


def recorded(name):
    """A recorded log as a run would keep it: for Codex, with its rollout's lines."""
    log = outside_data(f"agent-logs/{name}.jsonl")
    rollout = log.with_suffix(".rollout.jsonl")
    return (rollout.read_bytes() if rollout.exists() else b"") + log.read_bytes()


@pytest.mark.parametrize(
    ("name", "ending", "tokens", "turns", "cost"),
    [
        ("claude-success", None, FOUR, 4, 0.021855),
        ("claude-subagent", None, DELEGATED, 5, 0.019565),
        ("claude-unknown-model", None, FOUR, 4, None),
        ("claude-401", Ending.LOGIN, NONE, 0, 0),
        ("claude-nologin", Ending.LOGIN, NONE, 0, 0),
        ("claude-429", Ending.RATE_LIMIT, NONE, 0, 0),
        ("claude-529", Ending.OUTAGE, NONE, 0, 0),
        ("claude-429-midrun", Ending.RATE_LIMIT, TWO, 2, 0.01413),
        ("claude-killed-partial", None, TWO, 2, 0.01413),
        ("claude-sigint", Ending.INTERRUPTED, TWO, 2, 0.01413),
        ("claude-maxturns", Ending.TURN_LIMIT, TWO, 2, 0.01413),
        ("claude-budget", Ending.COST_LIMIT, TWO, 2, 0.01413),
        ("claude-denied", Ending.BROKEN, FOUR, 4, 0.021855),
        ("codex-unknown-model", None, FOUR, None, None),
        ("codex-401", Ending.LOGIN, UNKNOWN, None, None),
        ("codex-429", Ending.RATE_LIMIT, UNKNOWN, None, None),
        ("codex-529", Ending.OUTAGE, UNKNOWN, None, None),
        ("codex-success", None, FOUR, 4, ...),
        ("codex-subagent", None, DELEGATED, 5, ...),
        ("codex-429-midrun", Ending.RATE_LIMIT, TWO, 2, ...),
        ("codex-killed", None, TWO, 2, ...),
        ("gemini-success", None, FOUR_FRESH, None, ...),
        ("gemini-maxturns", Ending.TURN_LIMIT, TWO_FRESH, None, ...),
        ("gemini-killed", None, UNKNOWN, None, None),
        ("opencode-401", Ending.LOGIN, NONE, 0, 0),
        ("opencode-429", Ending.RATE_LIMIT, NONE, 0, 0),
    ],
)
def test_recorded_logs(name, ending, tokens, turns, cost):
    reader = READERS[name.partition("-")[0]]()
    reader.feed(recorded(name))
    usage, stop = reader.usage(), reader.ending_at(0)
    assert (stop and stop.ending, counts(usage), usage.turns) == (ending, tokens, turns)
    if cost is ...:
        assert usage.cost_source == "priced"
    else:
        assert usage.cost_usd == pytest.approx(cost)
        assert usage.priced_cost_usd == pytest.approx(cost)


@pytest.mark.parametrize(
    "name", ["claude-killed", "codex-subagent", "opencode-killed", "opencode-subagent"]
)
def test_a_log_that_lacks_some_usage_says_so(name):
    assert read_log(outside_data(f"agent-logs/{name}.jsonl"))[1].partial


@pytest.mark.parametrize("name", ["claude-success", "codex-success"])
def test_the_steps_of_a_recorded_log(name):
    found, usage = read_log(outside_data(f"agent-logs/{name}.jsonl"))
    assert [(call.kind, call.target, call.exit_code) for call in calls(found)] == [
        ("write", "/workspace/hello.py", None),
        ("shell", "python hello.py", 127),
        ("shell", "python3 hello.py", 0),
    ]
    assert (found[-1].message, usage.partial) == ("Done: hello.py prints hello.", False)


@pytest.mark.parametrize(
    ("name", "exit_codes", "reported"),
    [
        ("gemini-success", [None, None], None),  # its stdout has none
        ("opencode-success", [127, 0], 0.01968),
        ("hermes-success.export", [127, 0], None),
    ],
)
def test_the_other_clis_logs_are_recognised(name, exit_codes, reported):
    found, usage = read_log(outside_data(f"agent-logs/{name}.jsonl"))
    write, *commands = calls(found)
    assert (write.kind, write.target.endswith("hello.py")) == ("write", True)
    assert [call.target for call in commands] == ["python hello.py", "python3 hello.py"]
    assert [call.exit_code for call in commands] == exit_codes
    assert (len(found), found[-1].message) == (4, "Done: hello.py prints hello.")
    assert (counts(usage), usage.partial, usage.reported_cost_usd) == (FOUR_FRESH, False, reported)


@pytest.mark.parametrize(("code", "ending"), [(145, Ending.LOGIN), (173, Ending.RATE_LIMIT)])
def test_without_its_telemetry_geminis_exit_code_tells_the_trouble(code, ending):
    reader = GeminiLog()
    reader.read({"type": "result", "error": {"type": "Error", "message": "see line 503"}})
    assert reader.ending_at(code).ending == ending


def test_geminis_requests_on_the_side_count_once():
    counted = {"input_token_count": 10, "tool_token_count": 500, "output_token_count": 3}
    totals = {"gemini-2.5-pro": {"input_tokens": 10, "total_tokens": 513}}
    reader = GeminiLog("gemini-2.5-pro")
    reader.read({"type": "result", "stats": {"models": totals}})
    reader.read({"type": "gemini_cli.api_response", "model": "gemini-2.5-pro", **counted})
    assert (counts(reader.usage()), reader.usage().turns) == ((510, 0, 0, 3), 1)


def test_opencode_may_go_on_after_a_full_context():
    reader = OpencodeLog()
    reader.read({"type": "error", "error": {"name": "ContextOverflowError"}})
    assert reader.ending_at(1).ending == Ending.CONTEXT_FULL
    reader.read({"type": "step_start"})
    assert reader.ending_at(1) is None


def test_omps_usage_is_partial_once_it_has_compacted():
    reader = OmpLog()
    reader.read({"type": "message_end", "message": OMP_REPLY})
    reader.read({"type": "agent_end"})
    assert not reader.usage().partial
    reader.read({"type": "compaction"})
    assert reader.usage().partial


def test_a_log_of_no_known_format(tmp_path):
    (tmp_path / "log").write_bytes(b'\xff\n{"type": 3}\nplain')
    assert read_log(tmp_path / "log") == ((), Usage())


def test_a_status_in_a_tools_output_is_no_trouble():
    item = {"type": "command_execution", "aggregated_output": "unexpected status 429"}
    reader = CodexLog()
    reader.read({"type": "item.completed", "item": item})
    reader.read({"type": "error", "message": "see line 401"})
    assert (reader.ending_at(0), reader.retrying, len(reader.transcript())) == (None, None, 1)


CALL = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "ls"}, "text": "t"}
MESSAGE = {"id": "m", "model": "claude-opus-5", "content": [CALL], "usage": {"input_tokens": 5}}
ITEM = {"id": "i", "type": "command_execution", "command": "ls", "exit_code": 1, "status": "x"}
ERROR = {"message": "m", "codex_error_info": {"failed": {"http_status_code": 500}}}
PART = {"messageID": "m", "tool": "bash", "state": {"input": {"command": "ls"}, "error": "e"}}
GEMINI_CALL = {
    "id": "c",
    "args": {},
    "result": [{"functionResponse": {"response": {"error": "e"}}}],
}
OMP_REPLY = {
    "role": "assistant",
    "content": [{"type": "toolCall", "name": "bash", "arguments": {"command": "ls"}}],
    "usage": {"input": 5, "cost": {"total": 1}},
}
EVENTS = [
    {"type": "gemini", "id": "m", "tokens": {"input": 9, "cached": 3}, "toolCalls": [GEMINI_CALL]},
    {"type": "gemini_cli.api_response", "model": "m", "tool_token_count": 4},
    {"type": "gemini_cli.api_error", "role": "main", "status_code": 400, "error": "{}"},
    {"type": "result", "error": {"type": "E"}, "stats": {"models": {"m": {"total_tokens": 9}}}},
    {"type": "tool_use", "part": PART, "tool_name": "glob", "parameters": {"pattern": "*"}},
    {"type": "step_finish", "part": {"tokens": {"input": 9, "cache": {"read": 1}}, "cost": 1}},
    {"type": "error", "error": {"name": "APIError", "data": {"statusCode": 429, "message": "m"}}},
    {"type": "hermes.reply", "usage": {"input_tokens": 9}, "calls": [{"id": "c", "name": "patch"}]},
    {"type": "hermes.tool", "tool_call_id": "c", "result": '{"exit_code": 1}', "status": "ok"},
    {"type": "hermes.error", "status_code": 429, "reason": "r", "error": {"message": "m"}},
    {"type": "hermes.result", "text": "t", "context_full": None},
    {"api_call_count": 2, "input_tokens": 9, "messages": [{"role": "assistant", "content": "t"}]},
    {"type": "message_end", "message": OMP_REPLY, "subagent": "s"},
    {"type": "message_end", "message": {"role": "assistant", "stopReason": "error", "errorId": 1}},
    {"type": "omp.response", "status": 500},
    {"type": "assistant", "message": MESSAGE, "timestamp": "now", "parent_tool_use_id": "p"},
    {"type": "stream_event", "event": {"type": "message_start", "message": MESSAGE}},
    {"type": "stream_event", "event": {"type": "message_delta", "usage": {"output_tokens": 1}}},
    {"type": "user", "message": {"content": [{"tool_use_id": "c", "content": "x", "is_error": 1}]}},
    {"type": "system", "subtype": "api_retry", "error_status": 429, "error": "rate_limit"},
    {"type": "system", "subtype": "background_tasks_changed", "tasks": [{"task_type": "x"}]},
    {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
    {"type": "result", "subtype": "s", "is_error": True, "modelUsage": {"m": {"inputTokens": 1}}},
    {"type": "result", "total_cost_usd": 1, "is_error": 1, "terminal_reason": "api_error"},
    {"type": "item.completed", "item": ITEM},
    {"type": "item.completed", "item": {"type": "file_change", "changes": [{"path": "a"}]}},
    {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 500)"},
    {"type": "turn.completed", "usage": {"input_tokens": 9, "cached_input_tokens": 3}},
    {"type": "turn.failed", "error": ERROR},
    {"type": "token_usage_record", "payload": {"model": "gpt-5.5", "usage": {"input_tokens": 9}}},
    {"type": "event_msg", "payload": {"type": "task_complete", "error": ERROR}},
    {"type": "response_item", "payload": {"type": "function_call_output", "output": "x"}},
    {"retort_usage": {"cost_usd": 1, "turns": 2, "input_tokens": 3}, "model": "gpt-5.5"},
]
JUNK = [None, True, -1, 1.5, 10**30, float("nan"), "", "\ud800\0", [], [1], [{}], {}, {"a": []}]


def mangle(value, random):
    if random.random() < 0.12:
        return random.choice(JUNK)
    if isinstance(value, dict):
        return {key: mangle(item, random) for key, item in value.items()}
    return [mangle(item, random) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("log_format", [*READERS.values(), HermesLog, OmpLog, CommandLog])
@quick
@given(st.randoms(use_true_random=True), st.binary(max_size=30))
def test_no_output_breaks_a_reader(log_format, random, noise):
    reader = log_format("claude-opus-5")
    for event in random.choices(EVENTS, k=50):
        reader.feed(noise + b"\n" + json.dumps(mangle(event, random)).encode() + b"\n")
    usage, stop = reader.usage(), reader.ending_at(1)
    assert all(0 <= (figure or 0) < 2**63 for figure in (*counts(usage), usage.cost_usd))
    attempt = Attempt(usage=usage, steps=reader.transcript(), detail=stop.detail if stop else "")
    json.dumps(asdict(attempt), ensure_ascii=False, allow_nan=False).encode()


@quick
@given(st.lists(st.sampled_from([b"secret-key", b"secret", b"\n", b"\xff", b"xy"])), st.data())
def test_a_secret_is_redacted_wherever_the_stream_is_cut(parts, data):
    stream, redactor = b"".join(parts) + b"\n", Redactor(["secret-key"])
    size = data.draw(st.integers(1, 12))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rawlog, "LONGEST_LINE", 15)
        lines = rawlog.Lines(redactor)
        kept = b"".join(lines.add(stream[at : at + size]) for at in range(0, len(stream), size))
    assert kept == stream.replace(b"secret-key", b"[redacted]")


def test_a_secret_is_redacted_inside_json_too():
    secret = 'pass"word\\123'
    assert Redactor({"A": secret, "B": "1"}).text(json.dumps([secret, 1])) == '["[redacted]", 1]'


def test_a_transcript_stays_small(monkeypatch):
    monkeypatch.setattr(steps, "TEXT_ALLOWANCE", 20_000)
    monkeypatch.setattr(steps, "MOST_ENTRIES", 100)
    reader = CodexLog()
    for number in range(500):
        item = {**ITEM, "id": str(number), "aggregated_output": "x" * 50_000}
        reader.read({"type": "item.completed", "item": item})
    assert 20_000 < sum(len(call.output) for call in calls(reader.transcript())) < 40_000


def test_a_trajectory_reads_back_as_it_was_written(tmp_path):
    call = ToolCall(id="c", name="Bash", kind="shell", target="ls", arguments={"a": 1}, output="x")
    usage = Usage(input_tokens=1, cached_tokens=2, cache_write_tokens=3, output_tokens=4)
    made = (call, replace(call, id="d", failed=True, denied=True, exit_code=2))
    step = Step(message="m", tool_calls=made, usage=usage, subagent="s", timestamp="2026-01-02")
    path = tmp_path / "trajectory.json"
    write_trajectory(path, cell_for(Command()), Attempt(steps=(step,), usage=usage), "Do.", None)
    assert read_steps(path) == (Step(source="user", message="Do."), step)
    assert json.loads(path.read_text())["final_metrics"] == {
        "total_prompt_tokens": 6,
        "total_completion_tokens": 4,
        "total_cached_tokens": 2,
        "total_steps": 2,
    }
