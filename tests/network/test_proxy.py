"""The proxy, between a client and servers of our own on loopback."""

import socket
import ssl
from contextlib import contextmanager

import httpx2
import pytest

from pytest_retort.errors import BenchError
from pytest_retort.network import server as http_server
from pytest_retort.network.index_files import file_hosts
from pytest_retort.network.indexes import Index
from pytest_retort.network.proxy import Proxy
from pytest_retort.network.rules import Rules
from pytest_retort.network.upstream import Upstream
from pytest_retort.values.network import parse_host
from tests.support.hermetic import refusing_url
from tests.support.servers import exchange, status_of, web_server

pytestmark = pytest.mark.usefixtures("names")


@contextmanager
def proxy_for(*allow, env=None, verify=False, **rules):
    refused = []
    given = Rules(allow=tuple(map(parse_host, allow)), **rules)
    with Proxy(given, Upstream(env or {}), lambda host: refused.append(str(host))) as proxy:
        url = f"http://127.0.0.1:{proxy.port}"
        with httpx2.Client(proxy=url, trust_env=False, verify=verify) as proxy.client:
            proxy.refused = refused
            yield proxy


def test_an_allowed_host_is_reached_and_another_is_refused():
    with web_server() as allowed, web_server() as other, proxy_for(allowed.host) as proxy:
        answer = proxy.client.post(f"{allowed.url}/a?b=1", content=b"x", headers={"Host": "z.test"})
        assert (answer.status_code, answer.text) == (200, "hello")
        assert proxy.client.head(allowed.url).status_code == 200
        assert proxy.client.get(other.url).status_code == 403  # on the same connection
        assert status_of(exchange(proxy.port, connect(other.host))) == 403
    method, path, headers, body = allowed.seen[0]
    assert (method, path, headers["host"], body) == ("POST", "/a?b=1", allowed.host, b"x")
    assert (other.seen, proxy.refused, proxy.fault) == ([], [other.host] * 2, None)


def connect(host):
    return f"CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode()


def test_a_refused_name_is_not_even_looked_up(names):
    with proxy_for() as proxy:
        assert proxy.client.get("http://secret.leak.test/").status_code == 403
    assert "secret.leak.test" not in names.asked


def test_an_allowed_name_that_leads_to_this_machine_needs_its_address_named(names):
    names.known["site.test"] = "127.0.0.1"
    with web_server() as site:
        url = f"http://site.test:{site.port}/"
        for refuse in (proxy_for("*.test"), proxy_for(is_images_index=lambda host: True)):
            with refuse as proxy:
                assert "private address" in proxy.client.get(url).text
        assert file_hosts(Index("npm", url), Upstream({}), public=True) == ()
        assert not site.seen
        for permit in (proxy_for("*.test", site.host), proxy_for(is_index=lambda host: True)):
            with permit as proxy:
                assert proxy.client.get(url).text == "hello"


def test_tls_passes_unopened_but_only_to_the_host_that_was_asked_for(certificate):
    trust = ssl.create_default_context(cafile=certificate)
    with web_server(certificate=certificate) as site, proxy_for(site.host, verify=trust) as proxy:
        assert proxy.client.get(site.url).text == "hello"
        with socket.create_connection(("127.0.0.1", proxy.port), timeout=20) as tunnel:
            tunnel.sendall(connect(site.host))
            assert status_of(tunnel.recv(1000)) == 200
            with pytest.raises((ssl.SSLError, ConnectionError)):
                trust.wrap_socket(tunnel, server_hostname="site.test")
    assert (proxy.refused, proxy.fault) == ([f"site.test:{site.port}"], None)


def test_the_users_own_proxy_is_used_with_its_password(certificate):
    trust = ssl.create_default_context(cafile=certificate)
    with web_server(certificate=certificate) as site, web_server(otherwise="relayed") as theirs:
        env = {"ALL_PROXY": f"http://me:p%40ss@{theirs.host}"}
        with proxy_for("site.test", env=env, verify=trust) as proxy:
            assert proxy.client.get(f"https://site.test:{site.port}/").text == "hello"
            assert proxy.client.get("http://site.test/x").text == "relayed"
            assert proxy.client.get("http://other.test/x").status_code == 403
    assert [(path, headers["proxy-authorization"]) for _, path, headers, _ in theirs.seen] == [
        (f"site.test:{site.port}", "Basic bWU6cEBzcw=="),
        ("http://site.test:80/x", "Basic bWU6cEBzcw=="),
    ]


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"\x16\x03\x01 garbage\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        (b"GET http://[/ HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        (b"GET file:///etc/passwd HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        (b"HEAD http://a.test/ HTTP/1.1\r\nHost: a\r\n\r\n", 403),
        (connect("a.test:99999"), 400),
        (connect("127.1:80"), 400),
        (b"GET http://a.test/ HTTP/1.1\r\nX: " + b"x" * 2_000_000, 431),
        (b"GET http://a.test/ HTTP/1.1\r\n", 408),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_is_refused_and_the_proxy_goes_on(request_bytes, status, monkeypatch):
    monkeypatch.setattr(http_server, "HEAD_SECONDS", 0.3 if status == 408 else 10)
    with web_server() as site, proxy_for(site.host) as proxy:
        assert status_of(exchange(proxy.port, request_bytes)) == status
        assert proxy.client.get(site.url).text == "hello"
    assert proxy.fault is None


def test_a_server_that_is_down_is_no_fault_of_the_proxy():
    with proxy_for("127.0.0.1") as proxy:
        assert proxy.client.get(refusing_url()).status_code == 502
    assert (proxy.fault, proxy.refused) == (None, [])


def test_a_fault_of_ours_lets_nothing_through_and_is_told():
    with web_server() as site, proxy_for(is_index=lambda host: 1 / 0) as proxy:
        with pytest.raises(httpx2.TransportError):
            proxy.client.get(site.url)
        with pytest.raises(BenchError, match="our proxy broke: ZeroDivisionError"):
            proxy.check()
    assert not site.seen


def test_an_index_is_asked_where_its_files_are():
    with web_server() as store, web_server(otherwise=None) as index:

        def redirect(client):
            client.answer(302, Location=f"{store.url}/far")

        index.pages |= {
            "/simple/": '<a href="own/">own</a>',
            "/simple/own/": '<a href="../../own-1.whl#sha256=0">own</a>',
            "/own-1.whl": redirect,
            "/npm/latest": f'{{"dist": {{"tarball": "{store.url}/npm.tgz"}}}}',
            "/config.json": f'{{"dl": "{store.url}/crates/{{crate}}"}}',
        }
        for kind, path in (("python", "/simple"), ("npm", "/"), ("cargo", "")):
            hosts = file_hosts(Index(kind, index.url + path), Upstream({}))
            assert list(map(str, hosts)) == [index.host, store.host], kind
    assert file_hosts(Index("npm", refusing_url()), Upstream({})) is None
