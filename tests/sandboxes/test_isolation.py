"""What bubblewrap and docker keep from a box."""

import os
import socket
from pathlib import Path

from pytest_retort.sandboxes.protocol import Mount
from tests.support.boxes import box_spec, sh, write


def readable(box, *files):
    return [file for file in files if box.run(["cat", str(file)]).stdout]


def test_only_the_root_and_write_mounts_can_be_changed(isolating, root, tmp_path):
    cache, shared = write(tmp_path / "cache/a").parent, write(tmp_path / "shared/a").parent
    mounts = (Mount(path=cache), Mount(path=shared, mode="write"), Mount(path=tmp_path / "absent"))
    private = Path("/tmp", f"private-{os.getpid()}")
    places = [root, cache, shared, root.parent, tmp_path, Path.home()]
    with isolating.open(box_spec(root, mounts=mounts, hidden=(root.parent,))) as box:
        assert sh(box, f"echo x > {private} && cat {private}").stdout == "x\n"
        for place in places:
            sh(box, f"echo x > {place}/made")
        assert sh(box, f"rm {cache}/a").returncode != 0
        assert sh(box, "grep CapEff /proc/self/status").stdout.split()[1] == "0" * 16
        assert sh(box, "test -w /proc/sys/kernel/hostname").returncode == 1
    assert [place for place in places if (place / "made").exists()] == [root, shared]
    assert (root / "made").stat().st_uid == os.getuid()
    assert not private.exists()


def test_the_home_hidden_folders_and_other_processes_are_invisible(isolating, root, tmp_path):
    packages = tmp_path / "site-packages"
    shown = [write(packages / "library.py"), write(packages / "tasks/a/material/data")]
    secret = [
        write(Path.home() / ".ssh/key"),
        write(root.parent / "theirs/work.py"),
        write(tmp_path / "results/results.db"),
        write(packages / "tasks/a/checks/test_it.py"),
        write(packages / "answers.txt"),
    ]
    (tmp_path / "alias").symlink_to(packages)
    spec = box_spec(
        root,
        mounts=(Mount(path=tmp_path / "alias"), Mount(path=packages / "tasks/a/material")),
        hidden=(root.parent, tmp_path / "results", packages / "tasks", packages / "answers.txt"),
    )
    with isolating.open(spec) as box:
        assert readable(box, *shown, *secret) == shown
        aliased = [tmp_path / "alias/library.py", tmp_path / "alias/tasks/a/checks/test_it.py"]
        assert readable(box, *aliased) == aliased[:1]
        programs = set(box.run(["ps", "-A", "-o", "comm="]).stdout.split())
        assert programs == {"box-supervisor", "ps"}
        home = "import os, pwd; print(pwd.getpwuid(os.getuid()).pw_dir)"
        assert box.run(["python3", "-c", home]).stdout == f"{root / 'home'}\n"


def test_a_certificate_that_the_users_settings_name_is_shown(isolating, root, monkeypatch):
    certificate = write(Path.home() / "company/ca.pem")
    key = write(Path.home() / "company/ca.key")
    settings = write(Path.home() / "pip.conf", f"[global]\ncert = {certificate}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    with isolating.open(box_spec(root)) as box:
        assert readable(box, certificate, key) == [certificate]


def test_links_left_by_one_box_show_nothing_to_the_next(isolating, root):
    key = write(Path.home() / "secrets/bin/key", mode=0o755)
    write(Path.home() / ".npmrc", "registry=x")
    spec = box_spec(root, path=(root / "bin", root / "venv"), mounts=(Mount(path=root / "data"),))
    with isolating.open(spec) as box:
        script = f"""
            cd {root}; mkdir bin; ln -s {key} bin/tool; ln -s {key.parent} venv
            ln -s {key.parent} data; ln -sf {key.parent}/planted home/.npmrc
        """
        assert sh(box, script).stderr == ""
    with isolating.open(spec) as box:
        assert readable(box, key, root / "data/key") == []
    assert not (key.parent / "planted").exists()


def test_the_engines_socket_is_out_of_reach_even_in_a_mount(bubblewrap, root, monkeypatch):
    folder = Path.home() / "run"
    folder.mkdir()
    monkeypatch.chdir(folder)  # a socket's address must be short
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/engine")
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    with (
        socket.create_server("engine", family=socket.AF_UNIX),
        socket.create_server("other", family=socket.AF_UNIX),
        bubblewrap.open(box_spec(root, mounts=(Mount(path=folder),))) as box,
    ):
        assert box.run(["python3", "-c", connect, "other"], cwd=folder).returncode == 0
        assert box.run(["python3", "-c", connect, "engine"], cwd=folder).returncode == 1
        assert sh(box, "ls -A /var/run /run/user").stdout == ""
