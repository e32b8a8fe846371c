"""Picking the hidden tests out of a report."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_retort.scoring.ids import file_of, is_named_in
from pytest_retort.values.score import CaseResult, SuiteResult


@dataclass(frozen=True, kw_only=True)
class HiddenFiles:
    """Tells the hidden tests from others in a report, whatever form the runner's ids have."""

    listed: dict[str, tuple[str, ...]]  # by file, the ids that can be read from it
    text: str
    seed_files: frozenset[str]
    own_ids: frozenset[str]

    def holds(self, case: CaseResult) -> bool:
        file = file_of(case.id)
        if file in self.listed:
            return True
        if file in self.seed_files or all(self.listed.values()):
            return False
        return case.id not in self.own_ids or is_named_in(self.text, case.id)

    def all_reported(self, result: SuiteResult) -> bool:
        reported = {file_of(case.id) for case in result.cases if self.holds(case)}
        if all(self.listed.values()):
            return reported >= self.listed.keys()
        return bool(reported)

    def cases(self, result: SuiteResult) -> list[CaseResult]:
        """Tests that could not be loaded are failures too: the list is never empty by accident."""
        found = [] if result.problem else [case for case in result.cases if self.holds(case)]
        cases = [case for case in found if case.id not in self.listed]
        unloaded = {case.id: case.message for case in found if case.id in self.listed}
        reported = {file_of(case.id) for case in cases}
        for file, ids in self.listed.items():
            if file in unloaded or (file not in reported and (ids or not found)):
                why = result.problem or unloaded.get(file) or "the runner did not report it"
                message = f"it did not run: {why}"
                cases += [
                    CaseResult(id=i, outcome="failed", message=message) for i in ids or [file]
                ]
        return cases
