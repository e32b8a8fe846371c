"""`retort doctor MATRIX`: is this machine ready?"""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_retort.cli.options import add_dir
from pytest_retort.cli.scoring_options import add_sandbox, add_source
from pytest_retort.launch.context import RunContext
from pytest_retort.matrix.load import load_matrix
from pytest_retort.reports.figures import plural
from pytest_retort.reports.render import printable
from pytest_retort.running.registry import load_registry
from pytest_retort.scheduling.doctor import Finding, examine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("matrix", type=Path, help="the matrix file")
    add_dir(parser)
    add_source(parser)
    add_sandbox(parser, "the matrix's")
    parser.add_argument("--design", type=Path, metavar="CSV", help="as --retort-design")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.matrix.absolute()
    registry = load_registry(folder=path.parent)
    matrix = load_matrix(
        path,
        registry.known_names(),
        sandbox=arguments.sandbox,
        sources=dict(arguments.source),
        design=arguments.design,
    )
    context = RunContext(
        registry=registry,
        results_dir=arguments.dir.absolute(),
        session="doctor",
        workspace_root=matrix.workspace_root,
    )
    _print(Finding(f"matrix {matrix.name}", plural(len(matrix.cells), "cell")))
    seen: set[Finding] = set()
    for finding in examine(matrix, context):
        if finding not in seen:
            seen.add(finding)
            _print(finding)
    problems = sum(finding.level == "problem" for finding in seen)
    verdict = plural(problems, "problem") if problems else "Ready"
    print(f"\n{verdict}. Nothing was spent, so a key or login was found but not tried.")
    return 1 if problems else 0


def _print(finding: Finding) -> None:
    print(printable(f"{finding.level:8} {finding.subject}: {finding.text}"), flush=True)
