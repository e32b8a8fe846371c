"""The gateway and its meter, between a client and the scripted model."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.command import Command
from pytest_retort.agents.costs.prices import Tokens, request_cost
from pytest_retort.agents.gateway.log import combined, logged_usage
from pytest_retort.agents.gateway.meter import CellMeter
from pytest_retort.agents.gateway.replies import Reply
from pytest_retort.network import gateway as gateway_module
from pytest_retort.network.gateway import Gateway, ModelApi
from pytest_retort.network.upstream import Upstream
from pytest_retort.testing import Drop, Fail, ModelServer, Say
from pytest_retort.values.attempt import Ending, Stop, Usage
from tests.support.agent_cells import cell_for, counts, served_counts
from tests.support.hermetic import refusing_url
from tests.support.servers import exchange, status_of, web_server

KEY = "the-real-key-0123"
TALK = {"messages": [{"role": "user", "content": "Hi."}]}
CLAUDE = {"model": "claude-opus-5", **TALK}
CONTENTS = {"contents": [{"role": "user", "parts": [{"text": "Hi."}]}]}
FLASH = "/v1beta/models/gemini-3.8-flash"
REQUESTS = {
    "messages": ("anthropic", "/v1/messages", CLAUDE),
    "responses": ("openai", "/responses", {"model": "gpt-5.6-terra", "input": TALK["messages"]}),
    "chat": ("openai", "/chat/completions", {"model": "gpt-5.6-terra", **TALK}),
    "gemini": ("gemini", f"{FLASH}:generateContent", CONTENTS),
}


@pytest.fixture
def gateway_to(tmp_path):
    @contextmanager
    def open_gateway(url, api="anthropic", *, env=None, sealed=True, agent=Command, **limits):
        cell = cell_for(agent(), limits=limits)
        meter = CellMeter(cell, tmp_path)
        model = ModelApi(api=api, url=url + "/v1" * (api == "openai"), headers={"x-api-key": KEY})
        with Gateway(model, Upstream(env or {}), meter, sealed=sealed) as gateway:
            token = {"authorization": f"Bearer {gateway.token}"}
            keys = {"base_url": gateway.url, "headers": token, "trust_env": False, "verify": False}
            with httpx2.Client(**keys, timeout=30) as gateway.client:
                gateway.meter, gateway.cell = meter, cell
                gateway.ask = lambda **more: gateway.client.post("/v1/messages", json=CLAUDE | more)
                yield gateway
        assert gateway.fault is None

    return open_gateway


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("form", REQUESTS)
def test_each_api_is_counted_request_by_request(gateway_to, tmp_path, form, stream):
    api, path, body = REQUESTS[form]
    if stream and api == "gemini":
        path = f"{FLASH}:streamGenerateContent?alt=sse"
    elif stream:
        body = {**body, "stream": True}
    with ModelServer([Say("Hello.")]) as server, gateway_to(server.url, api) as gateway:
        answers = [gateway.client.post(path, json=body) for _ in range(2)]
    usage, first = gateway.meter.usage(), server.requests[0]
    assert all("Hello." in answer.text for answer in answers)
    assert counts(usage) == served_counts(server.served()) != (0, 0, 0, 0)
    assert (usage.turns, usage.models, usage.partial) == (2, (first.model,), False)
    assert usage.cost_usd == pytest.approx(2 * request_cost(first.model, first.served, {}))
    assert first.key == KEY and gateway.token not in str(first.headers)
    assert logged_usage(gateway.cell, tmp_path) == usage
    if (form, stream) == ("chat", True):  # it did not ask for the event that has no choices
        assert "prompt_tokens" not in answers[0].text


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 150)), st.sampled_from([b"\n", b"\r\n"]))
def test_a_stream_may_be_cut_anywhere(cuts, newline):
    usage = b'{"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}'
    events = [b'{"model": "\xc3\xa9", "choices": [{"finish_reason": "stop"}]}', usage, b"[DONE]"]
    stream = b"".join(b"data: " + event + newline * 2 for event in events)
    places = [0, *sorted(set(cuts)), len(stream)]
    reply = Reply("chat", is_stream=True, hides_usage=True)
    passed = b"".join(reply.feed(stream[a:b]) for a, b in pairwise(places))
    assert passed + reply.feed(b"") == stream.replace(b"data: " + usage + newline, b"")
    assert (reply.model, reply.tokens, reply.finished) == ("é", Tokens(input=7, output=2), True)


def test_a_reply_is_passed_on_before_it_ends(gateway_to):
    first_is_read = threading.Event()

    def two_events(client):
        client.answer(200, b"data: {}\n\n", Content_Type="text/event-stream", Content_Length=20)
        client.wfile.write(b"data: {}\n\n" if first_is_read.wait(10) else b"too late\n\n")

    with web_server(otherwise=two_events) as server, gateway_to(server.url) as gateway:
        with gateway.client.stream("POST", "/v1/messages", json=CLAUDE) as answer:
            pieces = [first_is_read.set() or piece for piece in answer.iter_raw()]
        assert pieces == [b"data: {}\n\n"] * 2


def test_only_this_cells_token_and_only_model_requests_pass(gateway_to):
    with ModelServer() as server, gateway_to(server.url) as ours, gateway_to(server.url) as other:
        for token in (other.token, KEY, "", "é".encode()):
            headers = {"authorization": "", "x-api-key": token}
            assert ours.client.post("/v1/messages", json=CLAUDE, headers=headers).status_code == 401
        assert ours.client.post("/v1/files", json=CLAUDE).status_code == 403
        assert ours.client.get("/v1/messages").status_code == 404
        refusal = ours.ask(tools=[{"type": "web_search_20250305", "name": "web_search"}])
        assert (refusal.status_code, "web_search" in refusal.text) == (403, True)
        assert not server.requests
    with pytest.raises(ConnectionError):
        exchange(ours.port, b"")


def test_on_an_open_network_the_providers_tools_pass(gateway_to):
    with ModelServer() as server, gateway_to(server.url, sealed=False) as gateway:
        assert gateway.ask(tools=[{"type": "web_search_20250305", "name": "w"}]).status_code == 200


def test_bad_bodies_are_refused_and_the_next_request_is_served(gateway_to, monkeypatch):
    monkeypatch.setattr(gateway_module, "LONGEST_BODY", 2**20)
    with ModelServer() as server, gateway_to(server.url) as gateway:
        head = f"POST /v1/messages HTTP/1.1\r\nHost: a\r\nx-api-key: {gateway.token}\r\n".encode()
        endless = [b"Transfer-Encoding: chunked\r\n\r\n", *[b"10000\r\n%65536s\r\n" % b""] * 40]
        assert status_of(exchange(gateway.port, head, *endless)) == 413
        assert status_of(exchange(gateway.port, head, b"Content-Length: 9999999999\r\n\r\n")) == 413
        for body in (b"[]", b"{", b"\xff", b"[" * 100_000, b'{"tools": [1], "tools": []}'):
            assert gateway.client.post("/v1/messages", content=body).status_code == 400
        assert gateway.ask(model={"odd": 1}, tools=[{"type": ["x"]}]).status_code == 403
        assert gateway.ask().status_code == 200
        monkeypatch.setattr(gateway_module, "BODY_SECONDS", 0.2)
        assert status_of(exchange(gateway.port, head, b"Content-Length: 9\r\n\r\n{")) == 408
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("limits", "ending", "answered"),
    [({"max_turns": 3}, Ending.TURN_LIMIT, 3), ({"cost_usd": 1e-6}, Ending.COST_LIMIT, 1)],
)
def test_a_limit_refuses_the_next_request(gateway_to, limits, ending, answered):
    with ModelServer() as server, gateway_to(server.url, **limits) as gateway:
        statuses = [gateway.ask(stream=True).status_code for _ in range(5)]
    assert statuses == [200] * answered + [402] * (5 - answered)
    assert (len(server.requests), gateway.meter.stop.ending) == (answered, ending)


def test_a_clis_side_request_is_paid_for_but_is_no_turn(gateway_to, tmp_path):
    tools = [{"name": "Bash", "input_schema": {"type": "object"}}]
    with ModelServer() as server, gateway_to(server.url, agent=ClaudeCode, max_turns=1) as gateway:
        statuses = [gateway.ask(tools=each).status_code for each in ([], tools, [], tools)]
    usage = gateway.meter.usage()
    assert (statuses, usage.turns) == ([200, 200, 200, 402], 1)
    assert counts(usage) == served_counts(server.served())
    assert logged_usage(gateway.cell, tmp_path) == usage


def test_requests_at_once_do_not_slip_past_the_turn_limit(gateway_to):
    with ModelServer([Say(delay=0.2)]) as server, gateway_to(server.url, max_turns=2) as gateway:
        with ThreadPoolExecutor(6) as pool:
            statuses = sorted(pool.map(lambda _: gateway.ask().status_code, range(6)))
        assert statuses == [200, 200, 402, 402, 402, 402]


def test_the_experiments_budget_is_asked_before_each_request(gateway_to):
    spent = Stop(ending=Ending.INTERRUPTED, detail="the budget is spent")
    with ModelServer() as server, gateway_to(server.url) as gateway:
        gateway.meter.report = lambda usage: spent if usage.cost_usd else None
        assert [gateway.ask().status_code for _ in range(2)] == [200, 402]


def test_the_providers_failures_are_passed_on_and_known(gateway_to):
    script = [Fail(429, times=1, headers={"Retry-After": "7"}), Drop(reset=True), Say()]
    with ModelServer(script) as server, gateway_to(server.url) as gateway:
        assert gateway.ask().headers["retry-after"] == "7"
        assert gateway.meter.failure.ending == Ending.RATE_LIMIT
        with pytest.raises(httpx2.TransportError):
            gateway.ask(stream=True)
        assert gateway.meter.failure.ending == Ending.OUTAGE
        gateway.ask()
    assert (gateway.meter.failure, gateway.meter.usage().partial) == (None, True)
    with gateway_to(refusing_url()) as gateway:
        assert gateway.ask().status_code == 502
    assert (gateway.meter.failure.ending, gateway.meter.usage()) == (Ending.OUTAGE, Usage())


def test_a_key_that_the_provider_quotes_does_not_reach_the_box(gateway_to):
    def quote(client):
        client.answer(401, json.dumps({"error": {"message": f"Bad key {KEY}"}}), X_Key=KEY)

    with web_server(otherwise=quote) as server, gateway_to(server.url) as gateway:
        answer = gateway.ask()
    assert "Bad key" in answer.text and KEY not in f"{answer.text}{answer.headers}"


def test_a_request_whose_client_has_gone_is_dropped(gateway_to, monkeypatch):
    monkeypatch.setattr(gateway_module, "GRACE_SECONDS", 0.05)
    dropped = threading.Event()

    def wait(client):
        client.rfile.read(1)
        dropped.set()

    with web_server(otherwise=wait) as server, gateway_to(server.url) as gateway:
        with pytest.raises(httpx2.ReadTimeout):
            gateway.client.post("/v1/messages", json=CLAUDE, timeout=0.2)
        assert dropped.wait(10)
        time.sleep(0.05)
    assert gateway.meter.failure is None


def test_the_users_proxy_and_certificate_lead_to_the_model(gateway_to, certificate, names):
    with web_server(certificate=certificate) as model, web_server() as theirs:
        url, env = f"https://model.test:{model.port}/team", {"HTTPS_PROXY": theirs.url}
        with gateway_to(url, env=env) as gateway:
            assert "CERTIFICATE_VERIFY_FAILED" in gateway.ask().text
        with gateway_to(url, env=env | {"NODE_EXTRA_CA_CERTS": str(certificate)}) as gateway:
            assert [gateway.ask().text for _ in range(2)] == ["hello"] * 2
    assert [request[1] for request in model.seen] == ["/team/v1/messages"] * 2
    assert [request[0] for request in theirs.seen] == ["CONNECT"] * 2  # the second was kept open


def test_the_gateways_count_stands_unless_the_agents_says_as_much():
    metered = Usage(input_tokens=90, turns=3, cost_usd=2, cost_source="priced", models=("m",))
    own = replace(metered, cost_usd=1, cost_source="reported", reported_cost_usd=1)
    assert combined(own, metered) == own == combined(own, Usage())
    for tokens in (10, 900):
        found = combined(replace(own, input_tokens=tokens), metered)
        assert found == replace(metered, reported_cost_usd=1)
    more = replace(own, input_tokens=900)
    assert combined(more, replace(metered, partial=True)) == more
