"""Asks an index where it keeps its files, which is often another host."""

from __future__ import annotations

import html
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

import httpx2

from pytest_retort.network.indexes import Index
from pytest_retort.network.rules import Rules, host_of, hosts_of
from pytest_retort.network.upstream import Upstream
from pytest_retort.values.network import Host

ANSWER_SECONDS = 5
MOST_REDIRECTS = 4
LONGEST_PAGE = 2**18


def file_hosts(
    index: Index, upstream: Upstream, *, public: bool = False
) -> tuple[Host, ...] | None:
    """None if it gave no answer. It is asked for a package that any mirror has.

    With `public`, no private address is visited.
    """
    visit, base = _Visit(upstream, public), index.url.rstrip("/") + "/"
    try:
        for file in {"python": _wheel, "npm": _tarball, "cargo": _crate}[index.kind](visit, base):
            with suppress(httpx2.HTTPError):  # where it leads is known by then
                visit.get(file, most=0)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
        return None
    return hosts_of(visit.urls)


class _Visit:
    def __init__(self, upstream: Upstream, public: bool) -> None:
        self._upstream, self._public = upstream, public
        self.urls: list[str] = []

    def get(self, url: str, most: int = LONGEST_PAGE) -> str:
        """The start of a page, which is empty if there is none. `urls` ends with its address."""
        for _ in range(MOST_REDIRECTS):
            if (host := host_of(url)) is None or (self._public and _is_private(host)):
                break
            self.urls.append(url)
            proxy = self._upstream.proxy_for(host, url.partition(":")[0])
            client = httpx2.Client(
                proxy=proxy, verify=self._upstream.tls, trust_env=False, timeout=ANSWER_SECONDS
            )
            with client, client.stream("GET", url) as answer:
                if answer.has_redirect_location:
                    url = urljoin(url, answer.headers["location"])
                    continue
                if answer.is_server_error or answer.status_code == 429:
                    answer.raise_for_status()
                page = next(answer.iter_bytes(most), b"") if most and answer.is_success else b""
                return page.decode(errors="replace")
        return ""

    def links(self, url: str) -> list[str]:
        found = re.findall(r"<a\b[^>]*?\bhref=[\"']([^\"'#]+)", self.get(url))
        return [urljoin(self.urls[-1], html.unescape(link)) for link in found]


def _is_private(host: Host) -> bool:
    try:
        found = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    except OSError:  # only the user's proxy may know it
        return False
    return Rules().barred_address(host, (str(each[4][0]) for each in found)) is not None


def _wheel(visit: _Visit, base: str) -> Iterator[str]:
    files = visit.links(f"{base}pip/")
    if not files:  # a private index may hold only its owner's packages
        files = [file for project in visit.links(base)[:1] for file in visit.links(project)]
    yield from [file for file in files if re.search(r"\.(whl|gz|zip)(\?|$)", file)][:1]


def _tarball(visit: _Visit, base: str) -> Iterator[str]:
    yield from re.findall(r'"tarball":\s*"([^"]+)"', visit.get(f"{base}npm/latest"))[:1]


def _crate(visit: _Visit, base: str) -> Iterator[str]:
    for place in re.findall(r'"dl":\s*"([^"{]+)', visit.get(f"{base}config.json"))[:1]:
        yield f"{place.rstrip('/')}/itoa/1.0.0/download"
