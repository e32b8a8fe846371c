"""Runs of SWE-bench rows as predictions for the official harness."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_retort.errors import BadInput
from pytest_retort.reports.figures import listing
from pytest_retort.store.cells import cell_results, varying
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.run import Run

_ROW = re.compile(r"(?i)\.jsonl?#(?P<id>[^#/]+)$")


def predictions(runs: Sequence[Run], replicate: int) -> tuple[list[dict[str, str]], list[str]]:
    """One for each instance, and the instances left out for want of a verdict."""
    results = [
        result
        for result in cell_results(run for run in runs if _is_of_a_row(run))
        if result.replicate == replicate
    ]
    if not results:
        raise BadInput(
            f"No run of a SWE-bench row with replicate {replicate} is selected.",
            cure="Check --dir, the filters and --replicate.",
        )
    if factors := varying([result.levels for result in results]):
        example = f"--where {factors[0]}={results[0].levels.get(factors[0], 'LEVEL')}"
        problem = f"Predictions are of one stack, and these runs differ in {listing(factors)}."
        raise BadInput(problem, cure=f"Choose one, as with {example}.")
    if len(experiments := {result.experiment for result in results}) > 1:
        problem = f"These runs are of several experiments: {listing(sorted(experiments))}."
        raise BadInput(problem, cure="Choose one with --experiment.")
    found, left_out = {}, []
    for result in results:
        run = result.run
        patch = run.folder / "work.patch" if run.folder else None
        if result.has_verdict and patch and patch.is_file():
            name = "__".join(filter(None, [run.agent, run.model]))
            found[run.task] = {
                "instance_id": run.task,
                "model_name_or_path": re.sub(r"[^\w.-]", "_", name),
                "model_patch": patch.read_bytes().decode(errors="replace"),
            }
        else:
            left_out.append(run.task)
    return list(found.values()), [task for task in left_out if task not in found]


def _is_of_a_row(run: Run) -> bool:
    if run.language or run.imported_from or not run.folder:
        return False
    return bool(_ROW.search(RunFolder(run.folder).launch().task_source))
