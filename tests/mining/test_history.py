"""Which commits are tried. No test of a made-up project runs here."""

import threading
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.authoring.commit_tags import kind_of
from pytest_retort.authoring.mining import miner
from pytest_retort.authoring.mining.walk import landings
from pytest_retort.errors import BadInput, BenchError, MissingProgram
from pytest_retort.task.history import LogEntry
from pytest_retort.task.scaffold import drafted, write_yaml
from tests.support.commands import retort
from tests.support.histories import ADD, ADDS

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture
def trials(monkeypatch):
    """With no trial, each commit becomes a task, or raises what `errors` has for its title."""
    seen = SimpleNamespace(landings=[], errors={}, together=None)

    def make_task(repository, landing, folder, recipe, registry):
        seen.landings.append(landing)
        if seen.together:
            seen.together.wait(20)
        if error := seen.errors.get(landing.title.split()[1].strip(",")):
            raise error
        with drafted(folder) as draft:
            write_yaml(draft / "task.yaml", {"prompt": "Do.", "mined_from": landing.entry.id})
        return SimpleNamespace(statement=SimpleNamespace(prompt="Do.", unstated=()), notes=())

    monkeypatch.setattr(miner, "make_task", make_task)
    return seen


def mine(history, *options, code=0):
    words = ["tasks", "mine", history.path, "-o", "suite", "--format=json", *options]
    return {row["commit"]: row for row in retort(*words, code=code).json["commits"]}


def ready(rows):
    return [commit for commit, row in rows.items() if row["status"] == "ready"]


def test_a_merged_branch_is_one_task_with_all_its_messages(history, trials):
    history.branch("topic")
    history.commit("Write the source", {"calc.py": ADD + "ONE = 1\n"})
    history.git("switch", "-q", "main")
    squash = history.feature("double", message="Add double (#7)")
    history.merge("main", "Merge branch 'main' into topic", into="topic")
    history.commit("Test it", {"tests/test_calc.py": ADDS + "assert calc.ONE\n"})
    merge = history.merge("topic", "Merge pull request #8 from a/topic", author="bors[bot]")

    rows = mine(history)
    assert list(rows) == [merge, squash, history.first] and ready(rows) == [merge, squash]
    assert trials.landings[0].messages[1::2] == ["Write the source", "Test it"]
    assert [rows[merge]["task"], rows[squash]["task"]] == [
        "calc-write-the-source",
        "calc-add-double",
    ]


def test_the_changes_on_a_long_lived_branch_are_mined_one_by_one(history, trials):
    history.branch("develop")
    merges = []
    for name in ("double", "twice"):
        history.branch(name)
        history.feature(name)
        merges.insert(0, history.merge(name, f"Merge branch '{name}'", into="develop"))
    release = history.merge("develop", "Merge pull request #9 from a/develop")

    rows = mine(history)
    assert ready(rows) == merges and "one by one" in rows[release]["reason"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sets(st.integers(0, 30), max_size=3), st.booleans()), max_size=12))
def test_each_commit_of_any_graph_is_accounted_for_once(shape):
    entries = [
        LogEntry(
            id=str(number),
            parents=tuple({str(parent % number): 0 for parent in parents if number}),
            committed=0,
            authored=0,
            author="",
            message="Fix (#1)" if is_reviewed else "Fix",
        )
        for number, (parents, is_reviewed) in enumerate(shape)
    ]
    found = landings(entries[::-1])
    listed = [each.id for landing in found for each in (landing.entry, *landing.branch)]
    assert sorted(listed, key=int) == [entry.id for entry in entries]


BOTH = {"calc.py": ADD + "ONE = 1\n", "tests/test_calc.py": ADDS + "assert calc.ONE\n"}
MOVED = {"calc.py": None, "maths.py": ADD, "tests/test_calc.py": ADDS.replace("calc", "maths")}
RENAMED = {"calc.py": ADD.replace("add", "plus"), "tests/test_calc.py": ADDS.replace("add", "plus")}


@pytest.mark.parametrize(
    ("message", "files", "author", "reason"),
    [
        ("Bump it", BOTH, "dependabot[bot]", "A bot made it"),
        ('Revert "Add one"', BOTH, "test", "revert"),
        ("Undo it\n\nThis reverts commit 1234567abc.", BOTH, "test", "revert"),
        ("Move it", MOVED, "test", "only renames"),
        ("Name it", RENAMED, "test", "only renames"),
        ("Tidy it", {"calc.py": BOTH["calc.py"]}, "test", "no tests"),
        ("Test it", {"tests/test_calc.py": ADDS * 2, "docs/conf.py": ""}, "test", "no source"),
        (
            "Keep it",
            {"t/a/hidden-tests/test_a.py": "", "t/a/solutions/reference/a.py": "1"},
            "test",
            "no source",
        ),
        ("Revert to one when empty", BOTH, "Talbot", ""),
        (
            "Subtract it",
            {"calc.py": ADD.replace("+", "-"), "tests/test_calc.py": ADDS.replace("3", "-1")},
            "test",
            "",
        ),
    ],
)
def test_what_is_passed_over(history, trials, message, files, author, reason):
    commit = history.commit(message, files, author)
    row = mine(history, code=4 if reason else 0)[commit]
    assert reason in row["reason"] and row["status"] == ("dropped" if reason else "ready")
    assert len(trials.landings) == (not reason)


def test_the_options_that_select_commits(history, trials):
    first = history.feature("one")
    history.git("tag", "v1")
    history.now = history.now.replace(month=7)
    second, third = history.feature("two"), history.feature("three")
    assert list(mine(history, "--path", "two.py")) == [second]
    assert list(mine(history, "--path", history.path / "two.py")) == [second]
    assert list(mine(history, "--since", "2024-07-01")) == [third, second]
    assert list(mine(history, "--range", "v1..main~1")) == [second]
    assert list(mine(history, "--range", "v1")) == [first, history.first]
    assert list(mine(history, "--limit", 1)) == [third]


def test_a_second_run_tries_only_what_is_new_or_met_a_fault(history, trials, tmp_path):
    trials.errors = {"bad": BadInput("It fails."), "unlucky": BenchError("the registry is down")}
    commits = [history.feature(name) for name in ("bad", "unlucky", "good")]
    assert ready(mine(history)) == commits[2:]
    (tmp_path / "suite/calc-add-good-which-doubles-a-number").rename(tmp_path / "suite/mine")
    trials.errors, trials.landings = {}, []
    new = history.feature("new")

    rows = mine(history)
    assert [each.entry.id for each in trials.landings] == [new, commits[1]]
    assert (rows[commits[0]]["reason"], rows[commits[2]]["task"]) == ("It fails.", "mine")
    assert commits[0] in ready(mine(history, "--retry"))


def test_jobs_run_together_and_do_not_pass_the_limit(history, trials):
    commits = [history.feature(name, message="Add it") for name in ("a", "b", "c", "d", "e")]
    trials.together = threading.Barrier(2)
    rows = mine(history, "--jobs", 3, "--limit", 2)
    assert ready(rows) == commits[:2:-1] and len(trials.landings) == 2
    assert [row["task"] for row in rows.values()] == ["calc-add-it", "calc-add-it-2"]


@pytest.mark.parametrize(
    ("error", "tried"), [(MissingProgram("no go"), 1), (BenchError("down"), 3)]
)
def test_a_fault_of_the_machine_stops_it(history, trials, error, tried):
    for name in "abcd":
        history.feature(name)
    trials.errors = dict.fromkeys("abcd", error)
    mine(history, code=3)
    assert len(trials.landings) == tried


def test_bad_input_gets_its_cure_and_leaves_nothing(history, tmp_path):
    def refusal(repo, *options):
        return retort("tasks", "mine", repo, "-o", "suite", *options, code=4).err

    history.commit("Say more", {"README": "more"})
    (tmp_path / "plain").mkdir()
    history.git("clone", "-q", "--depth=1", f"file://{history.path}", tmp_path / "shallow")
    (tmp_path / "odd.yaml").write_text("servics: {}")
    assert "is not a git repository" in refusal("plain")
    assert "Give a clone's folder" in refusal("absent")
    assert "git fetch --unshallow" in refusal("shallow")
    assert "no candidate among 2 commits" in refusal(history.path)
    assert "Widen --since" in refusal(history.path, "--since", "1 day ago")
    assert "has no commit 'v9..main'" in refusal(history.path, "--range", "v9..main")
    assert "odd.yaml:1" in refusal(history.path, "--settings", "odd.yaml")
    assert not (tmp_path / "suite").exists()


def test_a_partial_clone_is_not_completed_behind_the_user(history, tmp_path):
    history.feature("double")
    history.commit("Forget it", {"double.py": None, "tests/test_double.py": None})
    history.git("config", "uploadpack.allowFilter", "true")
    history.git("clone", "-q", "--filter=blob:none", f"file://{history.path}", tmp_path / "partial")
    packs = sorted(tmp_path.glob("partial/.git/objects/pack/*"))
    assert "without --filter" in retort("tasks", "mine", "partial", "-o", "suite", code=4).err
    assert sorted(tmp_path.glob("partial/.git/objects/pack/*")) == packs


def test_submodules_and_large_files_get_a_sentence(history, trials):
    history.git("update-index", "--add", "--cacheinfo", f"160000,{history.first},vendor/lib")
    history.git("commit", "-qm", "Add a submodule")
    (history.path / "vendor/lib").mkdir(parents=True)
    settings = {".gitmodules": "\tpath = vendor/lib\n", "a/.gitattributes": "*.bin filter=lfs"}
    history.commit("Describe them", settings)
    history.feature("double")
    said = retort("tasks", "mine", history.path, "-o", "my suite").words
    assert "lacks the submodules (vendor/lib)" in said and "It changes a submodule" in said
    assert "Git LFS" in said and 'tasks: ["./my suite"]' in said


@pytest.mark.parametrize(
    ("title", "kind"),
    [("fix(url): add a slash", "fix"), ("Add a prefix", "feature"), ("Sort help", "other")],
)
def test_the_kind_of_a_commit(title, kind):
    assert kind_of(title) == kind
