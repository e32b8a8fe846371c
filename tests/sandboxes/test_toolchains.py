"""This machine's toolchains and package settings work in a box, wherever they lie."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_retort.sandboxes.protocol import Mount
from tests.support.boxes import box_spec, sh, write
from tests.support.programs import PROJECT, need


def script(path, body):
    return write(path, f"#!/bin/sh\n{body}\n", 0o755)


def test_toolchains_in_the_home_work_without_what_lies_beside_them(
    bubblewrap, root, tmp_path, monkeypatch
):
    home, project = Path.home(), tmp_path / "project"
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    write(home / ".rustup/version", "rust ")
    script(home / ".cargo/bin/crab", 'cat "$RUSTUP_HOME/version"')
    write(project / "sdk/lib/version", "sdk ")
    script(project / "sdk/bin/sdk", f"cat {project}/sdk/lib/version")
    write(home / ".local/share/tool/node_modules/other/version", "linked")
    linked = script(
        home / ".local/share/tool/node_modules/tool/cli",
        f"cat {home}/.local/share/tool/node_modules/other/version",
    )
    (home / ".local/bin").mkdir()
    (home / ".local/bin/linked").symlink_to(linked)
    (project / "bin").mkdir()
    secrets = [
        write(home / ".cargo/credentials.toml"),
        write(home / ".local/share/tool/auth.json"),
        write(project / "sdk/.env"),
        write(project / "lib/ours.py"),
    ]
    for folder in (home / ".cargo", home / ".local", project / "sdk", project):
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    with bubblewrap.open(box_spec(root, hidden=(project,))) as box:
        assert sh(box, "crab; sdk; linked").stdout == "rust sdk linked"
        assert box.run(["cat", *map(str, secrets)]).stdout == ""


def test_a_mounted_venv_finds_its_interpreter_and_keeps_its_tasks_hidden(bubblewrap, root):
    base = script(Path.home() / "pythons/3/bin/python3", f"cat {Path.home()}/pythons/3/lib/os.py")
    write(Path.home() / "pythons/3/lib/os.py", "standard")
    venv = write(Path.home() / "venv/pyvenv.cfg", f"home = {base.parent}").parent
    solution = write(Path.home() / "pythons/3/lib/site-packages/tasks/solution.py")
    (venv / "bin").mkdir()
    (venv / "bin/python").symlink_to(base)
    spec = box_spec(root, mounts=(Mount(path=venv),), hidden=(solution.parent,))
    with bubblewrap.open(spec) as box:
        assert sh(box, f"{venv}/bin/python; cat {solution}").stdout == "standard"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["go version", "cargo --version", "node --version"])
def test_real_toolchains_run(bubblewrap, root, command):
    need(command.split()[0])
    with bubblewrap.open(box_spec(root)) as box:
        inside = box.run(command.split())
    assert inside.stdout == subprocess.check_output(command.split(), text=True)


def test_the_users_index_settings_are_copied_into_the_private_home(native, root, monkeypatch):
    home = Path.home()
    monkeypatch.delenv("NPM_CONFIG_USERCONFIG", raising=False)
    monkeypatch.setenv("CARGO_HOME", str(home / "moved"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(write(home / "named.conf", "pip ")))
    write(home / ".npmrc", "npm ")
    write(home / "moved/config.toml", "cargo ")
    write(home / "moved/credentials.toml")
    write(home / ".m2/settings.xml", "maven")
    with native.open(box_spec(root)) as box:
        shown = sh(box, "cd; cat .config/pip/pip.conf .npmrc .cargo/* .m2/*; echo > .npmrc")
    assert shown.stdout == "pip npm cargo maven"
    assert (home / ".npmrc").read_text() == "npm "


@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="the tests run in no venv")
def test_our_own_venv_is_not_on_the_path(native, root):
    assert shutil.which("pytest") == f"{sys.prefix}/bin/pytest"
    with native.open(box_spec(root)) as box:
        assert box.which("pytest") != f"{sys.prefix}/bin/pytest"


AS_NOBODY = """
import pathlib, sys
from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.sandboxes.protocol import BoxSpec
root = pathlib.Path.home() / "box"
(root.parent / "key").write_text("secret")
with Bubblewrap().open(BoxSpec(run_id="r", root=root, cwd=root, home=root, tmp=root)) as box:
    print(box.run(["sh", "-c", "id -u > made; cat made ../key"]).stdout, end="")
"""


@pytest.mark.skipif(os.getuid() != 0, reason="the other tests already run as an ordinary user")
def test_bubblewrap_works_for_an_ordinary_user(bubblewrap):
    need("/usr/bin/python3")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        package = Path(home, "pytest_retort")
        for part in ("sandboxes", "values"):
            shutil.copytree(PROJECT / "pytest_retort" / part, package / part)
        for module in ("errors.py", "process.py"):
            shutil.copy(PROJECT / "pytest_retort" / module, package)
        os.chown(home, 65534, 65534)
        printed = subprocess.check_output(
            ["/usr/bin/python3", "-c", AS_NOBODY],
            cwd=home,
            env={"HOME": home, "PATH": "/usr/bin:/bin"},
            user=65534,
            group=65534,
            extra_groups=[],
        )
    assert printed == b"65534\n"
