"""Hosts, addresses and settings, as pure functions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.errors import BenchError
from pytest_retort.network.indexes import indexes_in, proxy_in
from pytest_retort.network.model_requests import format_of, web_use
from pytest_retort.network.pointing import maven_settings
from pytest_retort.network.rules import Rules, host_of
from pytest_retort.network.upstream import Upstream
from pytest_retort.values.network import Host, parse_host

QUICK = settings(max_examples=200, derandomize=True, deadline=None)


def rules(*allow, own=()):
    return Rules(allow=tuple(map(parse_host, allow)), own=tuple(map(parse_host, own)))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" Docs.Example.ORG. ", "docs.example.org"),
        ("*.example.org:8443", "*.example.org:8443"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("[FD00:0::1]:80", "[fd00::1]:80"),
        ("::1", "[::1]"),
    ],
)
def test_a_host_has_one_spelling(typed, meant):
    assert str(parse_host(typed)) == meant


@pytest.mark.parametrize(
    "typed",
    [
        *(
            "",
            "*",
            "*.",
            "a.*.org",
            "*a.org",
            "https://a.org",
            "a.org/x",
            "a b",
            "a..org",
            "-a.org",
        ),
        *(
            "a:0",
            "a:65536",
            "a:x",
            "a:",
            "u@a.org",
            "127.1",
            "0x7f000001",
            "300.1.1.1",
            "*.1.1.1.1",
        ),
        *("a.org\nb.org", "a.org,b.org", "a:٨٠", "[a]"),
    ],
)
def test_a_malformed_host_is_refused(typed):
    with pytest.raises(ValueError, match=r"^(it|a star)"):
        parse_host(typed)


@QUICK
@given(st.text("aB1.:*[]-_ü%/ f", max_size=12))
def test_what_is_shown_of_a_host_reads_back_as_it(text):
    host_of(f"http://{text}")  # which never raises
    try:
        host = parse_host(text)
    except ValueError:
        return
    assert parse_host(str(host)) == host


@pytest.mark.parametrize(
    ("host", "is_listed"),
    [
        *(("a.org:443", True), ("a.org:22", True), ("x.a.org:443", False), ("xa.org:443", False)),
        *(("b.org:8443", True), ("b.org:443", False)),
        *(("x.y.c.org:80", True), ("c.org:80", False), ("xc.org:80", False)),
        ("x.c.org.evil.test:80", False),
    ],
)
def test_what_a_list_covers(host, is_listed):
    assert rules("a.org", "b.org:8443", "*.c.org").lists(parse_host(host)) == is_listed


@pytest.mark.parametrize(
    "address",
    [
        *("10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.100.100.200", "0.0.0.0"),
        *("127.0.0.1", "224.0.0.1", "::1", "::", "fe80::1", "fd00:ec2::254", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "64:ff9b::a9fe:a9fe", "2002:a00:1::", "::a00:1"),
    ],
)
def test_a_name_may_lead_to_a_private_address_only_if_the_user_said_so(address):
    host, addresses = Host("a.org", 443), ["93.184.216.34", "2606:4700::1", address]
    assert rules("a.org").barred_address(host, addresses[:2]) is None
    assert rules("a.org").barred_address(host, addresses) == parse_host(address).name
    assert rules("a.org", str(Host(address, 80))).barred_address(host, addresses)
    assert rules("a.org", address).barred_address(host, addresses) is None
    assert rules(own=["a.org:443"]).barred_address(host, addresses) is None


def test_the_users_proxy_is_used_as_other_programs_would():
    users = {"HTTPS_PROXY": "proxy:3128", "no_proxy": ".corp.test, wiki:8080,10.0.0.0/8"}
    by_proxy = Upstream(users).proxy_for
    assert by_proxy(Host("a.org", 443), "https") == "http://proxy:3128"
    assert by_proxy(Host("wiki", 443), "https")
    assert not by_proxy(Host("a.org", 80), "http")
    for direct in ("git.corp.test:1", "corp.test:1", "wiki:8080", "10.1.2.3:1", "localhost:1"):
        assert not by_proxy(parse_host(direct), "https"), direct
    own = Upstream(users, {"https_proxy": "http://own:1"})
    assert own.proxy_for(Host("a.org", 443), "https") == "http://own:1"
    with pytest.raises(BenchError, match="not an HTTP proxy"):
        Upstream({"ALL_PROXY": "socks5://proxy:1080"})


def test_indexes_are_read_from_variables_and_settings_files():
    env = {"UV_INDEX": "a=http://uv.test/s http://uv2.test", "GOPROXY": "http://go.test,direct"}
    env |= {"npm_config_@x:registry": "http://[::1]:81/", "HTTPS_PROXY": "http://no.test"}
    text = """\
[global]
index-url = https://me:pw@pip.test/simple
extra-index-url =
    https://pip2.test/simple
    https://pip3.test:8443/simple
proxy = http://proxy.test:3128
# index-url = https://no.test
registry=https://npm.test/
[source.mirror]
registry = "sparse+https://cargo.test/index/"
<settings xmlns="http://no.test/S"><!-- <url>http://no.test</url> -->
<mirror><url>https://maven.test/m2</url></mirror></settings>
"""
    assert {host_of(index.url).name for index in indexes_in(env, text)} == {
        *(
            f"{name}.test"
            for name in ["uv", "uv2", "go", "pip", "pip2", "pip3", "npm", "cargo", "maven"]
        ),
        "::1",
    }
    assert proxy_in({}, text) == "http://proxy.test:3128"


def test_maven_gets_our_proxy_in_place_of_the_users():
    users = "<settings><mirrors>m</mirrors><proxies><proxy>theirs</proxy></proxies></settings>"
    twice = maven_settings(maven_settings(users, 1111), 2222)
    assert "<mirrors>m</mirrors>" in twice
    assert "theirs" not in twice and "1111" not in twice and "<port>2222</port>" in twice


@pytest.mark.parametrize(
    "path",
    ["/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/chat/completions", "/"],
)
def test_other_paths_are_not_for_a_model(path):
    assert format_of("anthropic", "/v1/messages") == "messages"
    assert format_of("anthropic", path) is None


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
        {"tools": [{"type": "a_kind_of_next_year"}]},
        {"tools": [{"type": "mcp", "server_url": "x"}]},
        {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]},
        {"tools": [{"functionDeclarations": [], "googleSearch": {}}]},
        {"tools": {"url_context": {}}},
        {"mcp_servers": [{"name": "x"}]},
        {"web_search_options": {}},
        {"model": "gpt-4o-search-preview"},
        {"messages": [{"content": [{"source": {"type": "url", "url": "https://a.test"}}]}]},
        {"input": [{"content": [{"type": "input_file", "file_url": "https://a.test"}]}]},
        {"contents": [{"parts": [{"fileData": {"fileUri": "https://a.test"}}]}]},
    ],
)
def test_a_request_that_would_send_the_provider_to_the_web(body):
    assert web_use(body)


def test_the_agents_own_tools_may_have_any_name_and_argument():
    link = {"url": "https://a.test", "tools": [{"type": "web_search"}]}
    tools = [
        {"name": "web_search", "input_schema": {"default": link}},
        {"type": "function", "function": {"name": "web_fetch", "parameters": link}},
        {"type": "bash_20250124", "name": "bash"},
        {"functionDeclarations": [{"name": "google_search"}]},
    ]
    content = [
        {"type": "tool_use", "input": link},
        {"functionCall": {"args": link}},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}},
        {"type": "text", "text": "https://a.test", "citations": [link | {"tools": []}]},
    ]
    assert web_use({"tools": tools, "messages": [{"content": content}]}) is None
