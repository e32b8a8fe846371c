"""A SWE-bench row's script writes no reward: the package `swebench` grades its log."""

from __future__ import annotations

import json
import re
from pathlib import Path

from pytest_retort.scoring.verifier.ctrf import LONGEST_EVIDENCE
from pytest_retort.task.swebench.package import ask
from pytest_retort.values.score import RequirementResult

KINDS = {"FAIL_TO_PASS": "passes, where it failed before", "PASS_TO_PASS": "still passes"}
_TESTS_PART = re.compile(r">>>>> Start Test Output(.*)>>>>> End Test Output", re.DOTALL)


def graded(row: Path, log: str) -> tuple[float, list[RequirementResult], str]:
    """The reward, the tests, and why the environment may be what failed."""
    report = ask("grade", {"row": json.loads(row.read_bytes()), "log": log})
    part = _TESTS_PART.search(log)
    said = (part[1] if part else log).strip()
    tests = [
        RequirementResult(
            id=name,
            text=f"This test {KINDS[kind]}.",
            met=outcome == "success",
            decided_by="verifier",
            evidence="" if outcome == "success" else _evidence(name, said),
        )
        for kind in KINDS
        for outcome in ("failure", "success")
        for name in report.get("tests_status", {}).get(kind, {}).get(outcome, ())
    ]
    kept = report.get("tests_status", {}).get("PASS_TO_PASS", {})
    if not tests:
        doubt = (
            f"its log holds no test result ({report.get('infra_failure_reason', 'no known cause')})"
        )
    elif not any(test.met for test in tests) and (kept.get("failure") or not part):
        doubt = "no test passed, not even those that passed before"
    else:
        doubt = ""
    return float(report["resolved"]), tests, doubt


def _evidence(name: str, log: str) -> str:
    """From where the log first speaks of it as a failure, or else the log's end."""
    short = re.escape(re.split(r"::", name)[-1].partition(" ")[0])
    heading = re.search(rf"(?m)^(_+ |(FAIL|ERROR): ).*{short}.*$", log)
    return (
        log[heading.start() :][: LONGEST_EVIDENCE // 2]
        if heading
        else log[-LONGEST_EVIDENCE // 4 :]
    )
