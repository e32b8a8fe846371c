"""Signs that a verifier gave a low reward without having tested the work."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_retort.values.score import RequirementResult

# As curl, wget, apt, apk, pip, uv, npm and git word it. A refusal by localhost is the work's.
_FAILED_DOWNLOAD = re.compile(
    r"(?i)could not resolve|unable to resolve|failure (in name resolution|resolving)"
    r"|name or service not known|dns error|ENOTFOUND|EAI_AGAIN|network is unreachable"
    r"|failed to (fetch|download)|unable to (locate package|access)|no matching distribution"
    r"|could not get lock|CONNECT tunnel failed|tunnel (error|connection failed)|proxyerror"
    r"|^curl: \((5|6|22|28|35|56|60)\)"
    r"|from proxy after CONNECT|certificate.verify.failed|SSL certificate problem"
    r"|failed to connect to (?!localhost|127\.|0\.0\.0\.0)|npm (error|ERR!) (code E[A-Z45]|network)"
)
_MISSING_PROGRAM = re.compile(
    r"command not found|: not found$|No module named '?pytest|no space left on device"
    r"|^\S+\.sh: line \d+: \S+: No such file or directory|^\S+\.sh: line \d+: +\d+ Killed",
    re.IGNORECASE,
)
_RUNNER = re.compile(r"\b(uvx?|pytest|curl|pip3?|npx?|npm)\b")
LONGEST_LINE = 300


def suspicion(
    output: str, tests: Sequence[RequirementResult], missing: Sequence[str], *, strict: bool = False
) -> str:
    """Why the verifier may be what failed. Empty if nothing says so.

    With `strict`, a missing program counts only if it is a test runner's, and so not the work's.
    """
    has_evidence = any(not test.met for test in tests)
    lines = [line.strip()[:LONGEST_LINE] for line in output.splitlines()]
    signs = [line for line in lines if _FAILED_DOWNLOAD.search(line)][:1]
    if not has_evidence:
        absent = [line for line in lines if _MISSING_PROGRAM.search(line)]
        signs += [line for line in absent if not strict or _RUNNER.search(line)][-1:]
    found = [f"it wrote no test to {name}" for name in missing if not has_evidence]
    return "; ".join([*found, *(f"it said `{line}`" for line in dict.fromkeys(signs))])
