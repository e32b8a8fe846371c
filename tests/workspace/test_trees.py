import pytest

from pytest_retort.trees import copy_tree, files_below, remove
from tests.support.trees import nest
from tests.support.userfiles import write


@pytest.mark.parametrize("name", ["d", "past-the-longest-path"])
def test_a_very_deep_tree_is_walked_copied_and_removed(tmp_path, name):
    root = write(tmp_path, {"work/a/kept.c": "", "work/a/stale.o": "", "outside/mine": ""}) / "work"
    (root / "a/link").symlink_to(tmp_path / "outside")
    with nest(root, name):
        assert [file.name for file in files_below(root)] == ["kept.c", "link", "stale.o"]
        copy_tree(root, tmp_path / "copy", "*.o")
        assert [file.name for file in files_below(tmp_path / "copy")] == ["kept.c", "link"]
        remove(root)
        assert not root.exists() and (tmp_path / "outside/mine").exists()
