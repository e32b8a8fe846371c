"""From the rows of a file to tasks. Image, script and solution are written to the cache."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_retort.digests import digest
from pytest_retort.errors import BadInput, BenchError, Place
from pytest_retort.task.cached_files import cached_folder
from pytest_retort.task.checkout import cache_root
from pytest_retort.task.listing import Listing
from pytest_retort.task.swebench.package import CLASSIC, ask, installed_version
from pytest_retort.task.unsupported import Unsupported
from pytest_retort.userfiles.names import quote, unknown
from pytest_retort.values.container import ContainerTask, ImageSource, Script
from pytest_retort.values.network import SEALED
from pytest_retort.values.task import Solution, Task, Upstream

Row = dict[str, Any]

WORKDIR = "/testbed"
TEST_SECONDS, BUILD_SECONDS = 1800, 3600  # the build includes the pull
TEXTS = ("instance_id", "repo", "base_commit", "problem_statement")
FURTHER_TEXTS = ("patch", "test_patch", "version", "created_at")
SET_UP = ("image", "eval_script", "log_parser", "eval_type")
TEST_LISTS = ("FAIL_TO_PASS", "PASS_TO_PASS")
FORMS = {
    "instance_id": r"\w[\w.+-]{0,199}",
    "repo": r"[\w.-]+(/[\w.-]+)*",
    "base_commit": r"[0-9a-fA-F]{7,64}",
    "image": r"\w[\w./:@-]*|",
}
HISTORY_SCRIPT = Path(__file__).with_name("remove-history.sh")
DOCKERFILE = f"""\
FROM {{image}}
USER root
WORKDIR {WORKDIR}
COPY remove-history.sh /tmp/
RUN sh /tmp/remove-history.sh {{base_commit}} && rm /tmp/remove-history.sh
ENV PATH=/opt/miniconda3/envs/testbed/bin:$PATH
"""
SOLVE = """\
#!/bin/bash
git -c safe.directory='*' apply --verbose /solution/patch.diff ||
    patch --batch --forward --fuzz=5 -p1 -i /solution/patch.diff
"""


def read_rows(listing: Listing) -> list[tuple[str, Task | BadInput]]:
    """By name, each row's task, or what is wrong with it. A row that is repeated counts once."""
    named = [
        (str(entry.get("instance_id") or f"line-{place.line}"), entry, place)
        for entry, place in listing.entries
    ]
    if not any("instance_id" in entry for _, entry, _ in named):
        cure = "It must hold SWE-bench rows, or the datasets of a Harbor registry."
        raise BadInput("No entry has an `instance_id`.", cure=cure, place=Place(listing.file))
    if listing.choice and listing.choice not in (names := [name for name, _, _ in named]):
        raise unknown("instance", listing.choice, names, place=Place(listing.file))
    found: list[tuple[str, Task | BadInput]] = []
    rows: dict[str, tuple[Row, Place]] = {}
    for name, entry, place in named:
        if listing.choice in (None, name):
            try:
                row = _checked(entry, place)
                rows.setdefault(digest(row), (row, place))
            except BadInput as error:
                found.append((name, error))
    additions = _set_up([row for row, _ in rows.values()], listing) if rows else []
    for (row, place), added in zip(rows.values(), additions, strict=True):
        if "problem" in added:
            cure = f"Give the row its {', '.join(f'`{key}`' for key in SET_UP)}."
            problem = f"This row cannot be run: {added['problem']}."
            found.append((row["instance_id"], BadInput(problem, cure=cure, place=place)))
        else:
            found.append((row["instance_id"], _task(row | added, listing)))
    return found


def _checked(entry: Row, place: Place) -> Row:
    def refusal(key: str, problem: str) -> BadInput:
        return BadInput(f"This row's `{key}` {problem}.", cure="Correct the row.", place=place)

    if entry.get("image_assets") not in (None, "", "{}", {}):
        raise Unsupported("pictures from the web (`image_assets`)", place)
    row: Row = {}
    for key in (*TEXTS, *FURTHER_TEXTS, *SET_UP):
        value = entry.get(key)
        if key in TEXTS and not (value and str(value).strip()):
            raise refusal(key, "is missing")
        if isinstance(value, dict | list):
            raise refusal(key, "is not text")
        row[key] = "" if value is None else str(value).encode(errors="replace").decode()
        if key in FORMS and not re.fullmatch(FORMS[key], row[key], re.ASCII):
            raise refusal(key, f"cannot be {quote(row[key])}")
    for key in TEST_LISTS:
        row[key] = entry.get(key)
        with suppress(ValueError, TypeError, RecursionError):
            row[key] = json.loads(row[key])
        if not isinstance(row[key], list) or not all(isinstance(each, str) for each in row[key]):
            raise refusal(key, "is not a list of tests")
    if not row["FAIL_TO_PASS"]:
        raise refusal("FAIL_TO_PASS", "is empty, so doing nothing would pass")
    return row


def _set_up(rows: Sequence[Row], listing: Listing) -> list[Row]:
    """What the package adds to each row. The answer is kept, since asking takes seconds."""
    try:
        kept = cache_root() / "swebench" / f"{digest(rows, installed_version(), CLASSIC)}.json"
        with suppress(OSError, ValueError):
            return list(json.loads(kept.read_bytes()))
        added: list[Row] = [{} for _ in rows]
        if lacking := [n for n, row in enumerate(rows) if not all(map(row.get, SET_UP))]:
            answers = ask("classic", [rows[n] for n in lacking], classic=True)
            for n, answer in zip(lacking, answers, strict=True):
                added[n] |= answer
        sound = [n for n in range(len(rows)) if "problem" not in added[n]]
        for n, answer in zip(
            sound, ask("scripts", [rows[n] | added[n] for n in sound]), strict=True
        ):
            added[n] |= answer
    except BenchError as error:
        raise BadInput(str(error), place=Place(listing.file)) from None
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(added))  # one that is half written is no JSON, and is redone
    return added


def _task(row: Row, listing: Listing) -> Task:
    graded = {key: row[key] for key in ("instance_id", "repo", "version", *SET_UP, *TEST_LISTS)}
    files = {
        "environment/Dockerfile": DOCKERFILE.format(**row),
        "environment/remove-history.sh": HISTORY_SCRIPT.read_text(),
        "tests/test.sh": row["script"],
        "solution/solve.sh": SOLVE,
        "solution/patch.diff": row["patch"],
        "row.json": json.dumps(graded),
    }
    folder = cached_folder("swebench", {name: text.encode() for name, text in files.items()})
    solution = Script(folder=folder / "solution", file="solve.sh") if row["patch"] else None
    day, project = re.match(r"\d{4}-\d\d-\d\d", row["created_at"]), row["repo"].rpartition("/")[2]
    return Task(
        name=row["instance_id"],
        prompt=row["problem_statement"].replace("\r\n", "\n").replace("\0", "").strip() + "\n",
        folder=folder,
        source=f"{listing.source}#{row['instance_id']}",
        description=f"An issue of {row['repo']}.",
        tags=(f"repo:{project}", *([f"date:{day[0]}"] if day else [])),
        own_tests="ignored",
        network=SEALED,
        upstream=Upstream(repos=(row["repo"],), packages=(project,)),
        solutions={"reference": Solution(name="reference")} if solution else {},
        container=ContainerTask(
            image=ImageSource(folder=folder / "environment", build_timeout_seconds=BUILD_SECONDS),
            workdir=WORKDIR,
            solution=solution,
            verifier=Script(folder=folder / "tests", file="test.sh"),
            verifier_timeout_seconds=TEST_SECONDS,
            swebench_row=folder / "row.json",
        ),
    )
