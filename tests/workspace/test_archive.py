import json
import os
import subprocess
from types import SimpleNamespace

import pytest

from pytest_retort.trees import files_below
from pytest_retort.workspace import archive
from pytest_retort.workspace.archive import archive_work, restore_work, ways_poorer
from pytest_retort.workspace.changes import changes
from pytest_retort.workspace.copying import lay_over, tree_files
from tests.support.trees import nest


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def contents(root):
    return {str(file): (root / file).read_text() for file in tree_files(root)}


@pytest.fixture
def place(tmp_path):
    place = SimpleNamespace(
        path=tmp_path / "work", baseline=tmp_path / "base", run=tmp_path / "run"
    )
    write(place.baseline, {"same.py": "a\n", "edited.py": "a\nb\n", "gone.py": "a\n"})
    lay_over(place.baseline, place.path)
    write(place.path, {"edited.py": "a\n\nc\nd\n", "new/file.py": "x\n"})
    (place.path / "gone.py").unlink()
    place.run.mkdir()
    return place


def test_only_what_the_agent_changed_is_counted(place):
    write(place.path, {"notes/tool.md": "x\n", "picture.png": "\0"})
    place.is_tooling = lambda file: file.is_relative_to("notes")
    assert {(str(each.path), each.kind, each.lines) for each in changes(place)} == {
        ("edited.py", "changed", 2),
        ("new/file.py", "added", 1),
        ("picture.png", "added", None),
        ("gone.py", "removed", 0),
    }


@pytest.mark.parametrize("only_changes", [False, True])
def test_restoring_gives_the_same_work(place, tmp_path, only_changes):
    archive_work(place.path, place.baseline, place.run, only_changes=only_changes)
    fresh = SimpleNamespace(path=tmp_path / "fresh", baseline=place.baseline)
    lay_over(place.baseline, fresh.path)
    restore_work(place.run, fresh)
    assert contents(fresh.path) == contents(place.path)
    assert (place.run / "work" / "same.py").exists() != only_changes


@pytest.mark.parametrize("only_changes", [False, True])
def test_the_patch_applies(place, only_changes):
    archive_work(place.path, place.baseline, place.run, only_changes=only_changes)
    subprocess.run(["git", "apply", place.run / "work.patch"], cwd=place.baseline, check=True)
    assert contents(place.baseline) == contents(place.path)


def test_installed_and_built_folders_are_omitted_but_authored_ones_kept(place):
    authored = ["bin/tool.sh", "build/rules.mk", "target/aim.py", "rust/Cargo.toml", "env/dev.py"]
    made = ["node_modules/a/index.js", "my-env/pyvenv.cfg", "my-env/lib/a.py", "rust/target/a.d"]
    write(place.path, dict.fromkeys(authored + made, "x"))
    archive_work(place.path, place.baseline, place.run, only_changes=True)
    assert set(contents(place.run / "work")) == {*authored, "edited.py", "new/file.py"}


def test_odd_files_are_named_and_left_out(place, tmp_path):
    write(tmp_path, {"outside/secret": "mine"})
    (place.path / "out").symlink_to(tmp_path / "outside")
    (place.path / "loop").symlink_to("loop")
    (place.path / "inside").symlink_to(place.path / "same.py")
    os.mkfifo(place.path / "pipe")
    with (place.path / "huge").open("w") as huge:
        huge.truncate(50_000_000_000)
    archive_work(place.path, place.baseline, place.run, only_changes=False)

    left_out = json.loads((place.run / "archive.json").read_text())["left_out"]
    assert set(left_out) == {"out", "loop", "pipe", "huge"}
    assert os.fspath((place.run / "work" / "inside").readlink()) == "same.py"


def test_a_full_archive_keeps_the_small_files(place, monkeypatch):
    monkeypatch.setattr(archive, "MAX_ARCHIVE_BYTES", 100)
    write(place.path, {"data.csv": "x" * 200})
    archive_work(place.path, place.baseline, place.run, only_changes=False)
    assert set(contents(place.run / "work")) == {"same.py", "edited.py", "new/file.py"}


def test_laying_files_never_writes_through_a_link(place, tmp_path):
    (tmp_path / "outside").mkdir()
    target = tmp_path / "target"
    target.mkdir()
    (target / "new").symlink_to(tmp_path / "outside")
    lay_over(place.path, target)
    assert list((tmp_path / "outside").iterdir()) == []
    assert (target / "new" / "file.py").read_text() == "x\n"


KEY = "sk-0123456789abcdef"


def restored(place, *secrets):
    fresh = SimpleNamespace(path=place.run.with_name("fresh"), baseline=place.baseline)
    lay_over(place.baseline, fresh.path)
    restore_work(place.run, fresh, secrets)
    return fresh.path


@pytest.mark.parametrize("only_changes", [False, True])
def test_a_secret_is_never_stored_and_its_holder_gets_it_back(place, only_changes):
    write(place.baseline, {"gone.py": KEY})
    write(place.path, {"a.py": f"{KEY}{KEY} redacted [redacted]", f"{KEY}/b": "x"})
    (place.path / "link").symlink_to(f"{KEY}/b")
    secrets = [KEY, "redacted"]
    archive_work(place.path, place.baseline, place.run, only_changes=only_changes, secrets=secrets)

    assert [f for f in files_below(place.run) if KEY in f"{f.resolve()}{f.read_text()}"] == []
    assert contents(restored(place, "another", *secrets)) == contents(place.path)
    assert ways_poorer(place.run, secrets) == []
    rotated = ways_poorer(place.run, [KEY[::-1], "redacted"])
    assert [way.partition(":")[0] for way in rotated][1:] == ["a.py", "link"]


def test_a_copy_says_how_it_is_poorer(place, monkeypatch):
    monkeypatch.setattr(archive, "MAX_FILE_BYTES", 1_000_000)
    write(place.path, {"table": "x" * 1_000_001, "program": "\x7fELF" * 300_000})
    archive_work(place.path, place.baseline, place.run, only_changes=False)
    assert ways_poorer(place.run) == ["table: larger than 1 MB"]

    write(place.run / "work", {"same.py": "b\n", "other.py": ""})
    (place.run / "work/edited.py").unlink()
    assert ways_poorer(place.run)[1:] == [
        "edited.py: changed or deleted since it was archived",
        "other.py: added since it was archived",
        "same.py: changed or deleted since it was archived",
    ]


def test_what_release_1_masked_is_known_to_be_lost(place):
    write(place.run, {"archive.json": '{"removed": []}', "work/a": "[redacted] = 1", "work/b": ""})
    [way] = ways_poorer(place.run, [KEY])
    assert way.startswith("a: a secret was masked")


def test_a_given_file_that_was_made_executable_stays_so(place):
    (place.path / "same.py").chmod(0o755)
    archive_work(place.path, place.baseline, place.run, only_changes=True)
    assert os.access(restored(place) / "same.py", os.X_OK)


def test_a_very_deep_tree_is_cut_and_named(place):
    with nest(place.path, "d"):
        archive_work(place.path, place.baseline, place.run, only_changes=True)
    [way] = ways_poorer(place.run)
    assert way.startswith("d/d/") and way.endswith(": nested too deep")
    assert (restored(place) / "new/file.py").exists()
