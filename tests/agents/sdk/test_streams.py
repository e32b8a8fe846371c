"""Streams in shapes that the scripted model does not make."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.agents.anthropic import Messages
from pytest_retort.agents.driving.settings import Options
from pytest_retort.agents.openai import Chat, Responses
from pytest_retort.agents.sdk.client import RequestFailed
from pytest_retort.agents.sdk.conversation import Reply, ToolResult
from pytest_retort.testing import Say
from pytest_retort.testing.apis import anthropic
from pytest_retort.values.attempt import Ending

WORDS = st.sampled_from(
    [
        *("type", "index", "id", "delta", "usage", "message", "content", "content_block", "text"),
        *("choices", "tool_calls", "function", "arguments", "finish_reason", "stop_reason"),
        *("response", "output", "item", "status", "input_tokens", "output_tokens", "tool_use"),
        *("function_call", "partial_json", "refusal"),
    ]
)
ANYTHING = st.recursive(
    st.none() | st.integers(-1, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)
KINDS = st.sampled_from(
    [
        *("message_start", "content_block_start", "content_block_delta", "message_delta"),
        *("response.output_item.done", "response.completed"),
    ]
)


def heard(api, events):
    """The reply, and the request that would follow it."""
    conversation, reply = api(Options(model="m"), "system", []), Reply()
    conversation.say("Hello.")
    for event in events:
        conversation.read(event, reply)
    conversation.add(reply, [ToolResult(output="ok") for _ in reply.calls])
    return reply, conversation.request()


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.tuples(KINDS, st.dictionaries(WORDS, ANYTHING, max_size=4)), max_size=4))
def test_no_shape_breaks_a_reader(events):
    for api in (Chat, Messages, Responses):
        with suppress(RequestFailed):
            _, request = heard(api, [{**event, "type": kind} for kind, event in events])
            assert "Hello." in json.dumps(request)


def test_calls_that_share_an_index_or_lack_an_id_stay_apart():
    parts = [
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": {"path": "a"}}},
        {"index": 0, "id": "b", "function": {"name": "read", "arguments": '{"path"'}},
        {"index": 1, "function": {"name": "shell", "arguments": "{}"}},
        {"index": 0, "function": {"arguments": ': "b"}'}},
    ]
    reply, _ = heard(Chat, [{"choices": [{"delta": {"tool_calls": [part]}}]} for part in parts])
    assert [call.arguments for call in reply.calls] == [{"path": "a"}, {"path": "b"}, {}]
    assert reply.calls[2].id


def test_signed_thinking_is_sent_back_and_unsigned_is_not():
    def thinking(index, *deltas):
        block = {"type": "thinking", "thinking": "", "signature": ""}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)

    events = [
        *thinking(0, {"thinking": "H"}, {"thinking": "m."}, {"signature": "sig"}),
        *thinking(1, {"thinking": "And"}),
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}},
    ]
    _, request = heard(Messages, events)
    signed = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}
    assert request["messages"][1]["content"] == [signed]


def test_reasoning_is_sent_back_unless_nothing_follows_it():
    first, last = ({"type": "reasoning", "encrypted_content": text} for text in "ab")
    call = {"type": "function_call", "call_id": "c", "name": "shell", "arguments": "{}"}
    response = {"status": "incomplete", "output": [first, call, last]}
    _, request = heard(Responses, [{"type": "response.incomplete", "response": response}])
    assert request["input"][1:-1] == [first, call]


@pytest.mark.slow
@pytest.mark.parametrize(
    "tail", ["", 'event: error\ndata: {"error": {"type": "overloaded_error"}}\n\n']
)
def test_a_reply_that_breaks_off_is_paid_for_and_asked_for_again(stage, monkeypatch, tail):
    whole = anthropic.Messages.stream

    def stream(api, answer, body):
        events = list(whole(api, answer, body))
        return [*events[:3], tail] if answer.id == "0001" else events

    monkeypatch.setattr(anthropic.Messages, "stream", stream)
    run, server = stage("messages", [Say("Whole.")])
    attempt = run.run()
    assert (attempt.ending, attempt.last_message) == (Ending.FINISHED, "Whole.")
    assert (attempt.usage.turns, attempt.usage.partial) == (1, True)
    assert attempt.usage.input_tokens == server.served().input == 2000
