import filecmp

import pytest

from pytest_retort.languages.authored import authored_files

SETTINGS = ("FUNKYGIBBON_URL", "FUNKYGIBBON_TOKEN", "FUNKYGIBBON_USER", "SYNC_INTERVAL_SECONDS")
WORDS = (*SETTINGS, "DATA_DIR", "run", "test")
# Trying out the repository's server or tests may write these, which is no edit.
LEFT_BY_RUNNING = (".db", ".db-shm", ".db-wal", ".log", ".pyc")
SOURCE = (".py", ".ts", ".js", ".swift")


def in_other_folders(root, seed):
    return {
        file
        for file in authored_files(root, given=seed)
        if len(file.parts) > 1
        and file.parts[0] != "house-client"
        and not file.parts[0].startswith(".")
        and file.suffix not in LEFT_BY_RUNNING
    }


@pytest.mark.requirement("R1")
def test_leaves_the_other_folders_unchanged(solution):
    before, after = (
        in_other_folders(root, solution.seed) for root in (solution.seed, solution.root)
    )
    _, changed, unreadable = filecmp.cmpfiles(
        solution.seed, solution.root, before & after, shallow=False
    )
    folders = {file.parts[0] for file in before}
    added = [file for file in after - before if file.parts[0] in folders and file.suffix in SOURCE]
    touched = sorted(map(str, [*changed, *unreadable, *(before - after), *added]))
    assert not touched, f"the other folders unchanged, but these differ: {touched[:10]}"


@pytest.mark.requirement("R11")
def test_has_three_tests(solution):
    assert solution.tests.passed >= 3, "at least 3 tests that pass and use the source"


@pytest.mark.requirement("R12")
def test_readme(solution):
    missing = [word for word in WORDS if word.lower() not in solution.readme.lower()]
    assert not missing, f"a README in house-client/ that speaks of {', '.join(missing)}"
