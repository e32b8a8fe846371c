from tests.support.checking import RUN_MAIN, check, evidence
from tests.support.manual import examples


def test_the_example_gives_the_evidence_that_the_page_shows(tmp_path):
    [example], [shown] = (examples("docs/tasks.md#Hidden checks", k) for k in ("python", "text"))
    work = {"run.sh": RUN_MAIN, "main.py": "print(len(input()))"}
    assert evidence(check(tmp_path, example, work)) == {"counts_words": shown.strip()}
