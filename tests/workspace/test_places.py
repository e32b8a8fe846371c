import sys
import tempfile
from pathlib import Path

import pytest

from pytest_retort.workspace.places import workspace_parent


@pytest.mark.parametrize(
    ("platform", "temporary"), [("darwin", "/var/folders/x"), ("linux", "~/tmp")]
)
def test_workspaces_lie_neither_under_var_on_macos_nor_in_the_home(
    monkeypatch, platform, temporary
):
    monkeypatch.delenv("RETORT_WORKSPACE_ROOT", raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(tempfile, "tempdir", str(Path(temporary).expanduser()))
    assert workspace_parent().parent == Path("/tmp").resolve()
