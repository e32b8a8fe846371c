"""Addresses within the HTML report. Its scripts/route.js reads them."""

from __future__ import annotations

from urllib.parse import quote, urlencode


def run_link(id: str) -> str:
    return f"#run-{quote(id, safe='')}"


def task_link(name: str) -> str:
    return f"#task-{quote(name, safe='', errors='replace')}"


def runs_link(**filters: str) -> str:
    """To the table of runs, with only those of a `task`, a `stack` or a `status`."""
    return f"#runs?{urlencode(filters, errors='replace')}"


def side_by_side_link(first: str, second: str) -> str:
    return f"#compare?{urlencode({'first': first, 'second': second})}"
