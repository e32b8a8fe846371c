"""What only the docker sandbox does."""

import io
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.languages.common.caches import built_once
from pytest_retort.sandboxes.containers import engine, images, launch, plan
from pytest_retort.sandboxes.containers.engine import RUN_LABEL
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.sandboxes.protocol import Mount
from pytest_retort.values.cell import SandboxSettings
from tests.support.boxes import box_spec, eventually, sh, write
from tests.support.docker_engine import IMAGE

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("docker_engine")]

FORK_MANY = """
import subprocess
try:
    [subprocess.Popen(["sleep", "300"]) for _ in range(40)]
except BlockingIOError:
    print("refused")
"""
MANY_CONNECTIONS = """
import socket, sys
address = "127.0.0.1", int(sys.argv[1])
unread = socket.create_connection(address)
unread.sendall(b"flood\\n")
clients = [socket.create_connection(address) for _ in range(100)]
for number, client in enumerate(clients):
    client.sendall(b"%d\\n" % number)
right = [c.makefile("rb").read() == b"%d\\n" % n * 100_000 for n, c in enumerate(clients)]
print(all(right), flush=True)
input()
"""
DIES_BEFORE_STARTING = """
import os, pathlib, sys, docker
from pytest_retort.sandboxes.docker import Docker
from tests.support.boxes import box_spec
Docker().open(box_spec(pathlib.Path(sys.argv[1]))).close()  # its volumes are made
docker.APIClient.start = lambda *_: os.kill(os.getpid(), 9)
Docker().open(box_spec(pathlib.Path(sys.argv[1]), run_id=sys.argv[1]))
"""


def containers_of(engine, run_id):
    return engine.containers(all=True, filters={"label": f"{RUN_LABEL}={run_id}"})


def test_limits_hold(docker_engine, root):
    settings = SandboxSettings(image=IMAGE, memory_mb=100, cpus=0.75, processes=20)
    assert Docker().problem(settings) is None
    spec = box_spec(root, settings=settings)
    with Docker().open(spec) as box:
        assert box.run(["python3", "-c", "b'x' * 20_000_000"]).returncode == 0
        assert box.run(["python3", "-c", "b'x' * 300_000_000"]).returncode == -9
        assert box.run(["python3", "-c", FORK_MANY]).stdout == "refused\n"
        quota = sh(box, "cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us")
        assert quota.stdout.split()[0] == "75000"


def test_each_box_has_a_labelled_container_of_its_own(docker_engine, root):
    spec = box_spec(root)
    with Docker().open(spec) as first:
        sh(first, "echo > /tmp/note")
        with Docker().open(spec) as second:
            assert len(containers_of(docker_engine, spec.run_id)) == 2
            assert sh(second, "test -e /tmp/note").returncode == 1
        assert sh(first, "test -e /tmp/note").returncode == 0
    assert not containers_of(docker_engine, spec.run_id)


def test_a_container_that_never_started_is_removed_after_kill_9(docker_engine, root, request):
    command = [sys.executable, "-c", DIES_BEFORE_STARTING, root]
    assert subprocess.run(command, cwd=request.config.rootpath).returncode == -9
    assert containers_of(docker_engine, root)
    assert eventually(lambda: not containers_of(docker_engine, root), seconds=10)


def test_the_container_runs_as_the_user(root, monkeypatch):
    write(root / "work/given")
    for path in (root, root / "work"):
        os.chown(path, 4321, 4321)
    monkeypatch.setattr(os, "getuid", lambda: 4321)
    monkeypatch.setattr(os, "getgid", lambda: 4321)
    with Docker().open(box_spec(root)) as box:
        assert sh(box, "touch made; whoami").stdout == "retort\n"
    assert (root / "work/made").stat().st_uid == 4321


def test_an_image_needs_nothing(docker_engine, root):
    empty = io.BytesIO()
    with tarfile.open(fileobj=empty, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("nothing"))
    docker_engine.import_image_from_data(empty.getvalue(), repository="empty", changes=["ENV A=1"])
    tool = write(root / "bin/tool", mode=0o755)
    spec = box_spec(root, path=(tool.parent,), settings=SandboxSettings(image="empty"))
    with Docker().open(spec) as box:
        assert (box.which("sh"), box.which("tool")) == (None, str(tool))


def test_the_default_image_is_built_once_from_the_base(docker_engine, root, monkeypatch):
    builds, build = [], images._build
    monkeypatch.setattr(images, "_build", lambda *a, **k: builds.append(1) or build(*a, **k))
    monkeypatch.setattr(images, "digest", lambda *parts: f"test{os.getpid()}")
    settings = SandboxSettings(base_image=IMAGE)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: images.image_for_boxes(engine.connect(), settings), range(2)))
    with Docker().open(box_spec(root, settings=settings)) as box:
        assert sh(box, "git --version && node --version").returncode == 0
    assert len(builds) == 1


def test_a_wrong_image_name_is_our_error(root):
    with pytest.raises(BenchError, match="could not get the image Not An Image"):
        Docker().open(box_spec(root, settings=SandboxSettings(image="Not An Image")))


def test_a_supervisor_that_cannot_start_says_why(docker_engine, root, monkeypatch):
    Docker().open(box_spec(root)).close()  # its volumes are made
    monkeypatch.setattr(launch, "COMMAND", ["sh", "-c", "echo no luck >&2"])
    spec = box_spec(root)
    with pytest.raises(BenchError, match=r"did not answer.*no luck"):
        Docker().open(spec)
    assert not containers_of(docker_engine, spec.run_id)


def test_the_images_programs_beat_those_mounted_from_our_system(root):
    ours = [Path(shutil.which(name, path="/usr/bin")) for name in ("git", "make")]
    mounts = (Mount(path=Path("/usr")), *(Mount(path=program) for program in ours))
    with Docker().open(box_spec(root, mounts=mounts)) as box:
        assert "/usr" not in sh(box, "cut -d' ' -f2 /proc/mounts").stdout.replace(
            "/.retort/settings/usr", ""
        )
        assert (box.which("git"), box.which("make")) == ("/usr/bin/git", "/.retort/bin/make")
        assert box.run([str(ours[1]), "--version"]).stdout.startswith("GNU Make")


def test_a_proxy_on_our_loopback_is_relayed_and_a_closed_port_resets(root, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(30)
        port = proxy.getsockname()[1]
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{port}")
        with Docker().open(box_spec(root)) as box:
            box.start(["bash", "-c", f"echo hello > /dev/tcp/127.0.0.1/{port}"])
            with proxy.accept()[0] as connection:
                assert connection.recv(10) == b"hello\n"
            relayed = ("127.0.0.1", box.reach(9))
            with pytest.raises(ConnectionResetError), socket.create_connection(relayed) as client:
                client.recv(1)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(relayed)


def test_a_connection_that_is_not_read_waits_and_holds_up_no_other(root):
    flooded = []

    def answer(connection):
        with connection, suppress(OSError):
            line = connection.recv(100)
            while line == b"flood\n" and len(flooded) < 1000:
                flooded.append(connection.sendall(bytes(1_000_000)))
            connection.sendall(line * 100_000)

    with socket.create_server(("127.0.0.1", 0)) as server, Docker().open(box_spec(root)) as box:
        server.settimeout(30)
        box.expose(port := server.getsockname()[1])
        client = box.start(["python3", "-c", MANY_CONNECTIONS, str(port)])
        for _ in range(101):
            threading.Thread(target=answer, args=server.accept()[:1], daemon=True).start()
        assert client.stdout.readline() == b"True\n"
        assert len(flooded) < 50


def test_only_the_workspace_is_shared_and_large_mounts_follow_their_folders(
    docker_engine, tmp_path, monkeypatch
):
    monkeypatch.setattr(plan, "MOST_COPIED_BYTES", 20_000)
    project, program = tmp_path / "project", write(tmp_path / "program", "x" * 30_000)
    root, material = project / "workspaces/ours", write(project / "tasks/a/material", "given")
    first, second = write(project / "first", "1"), write(project / "second", "2")
    answer = write(project / "tasks/a/answer")
    mounts = tuple(Mount(path=path) for path in (project, program, material))
    spec = box_spec(root, mounts=mounts, hidden=(root.parent, project / "tasks"))
    script = f"cat {first} {second} {answer} {material}; wc -c < {program}; touch {project}/x"
    with Docker().open(spec) as box:
        result = sh(box, script)
        assert result.stdout == "12given30000\n" and "Read-only" in result.stderr
        [found] = containers_of(docker_engine, spec.run_id)
        assert [m["Source"] for m in found["Mounts"] if m["Type"] == "bind"] == [str(root)]
    write(first, "edited")
    second.unlink()
    with Docker().open(spec) as box:
        assert sh(box, script).stdout == "editedgiven30000\n"


def test_boxes_that_fill_one_cache_at_once_all_get_it_whole(tmp_path):
    cache = write(tmp_path / "cache/stale").parent
    fill = "mkdir -p $0/sub; echo $0 > $0/sub/file; ln -s sub/file $0/link; rm -f $0/../stale"

    def cell(name):
        spec = box_spec(tmp_path / name, mounts=(Mount(path=cache, mode="write"),))
        with Docker().open(spec) as box:
            made = [
                built_once(cache / each, lambda draft: box.run(["sh", "-c", fill, draft]))
                for each in (name, "shared")
            ]
            return box.run(["cat", *(folder / "link" for folder in made)]).stdout

    with ThreadPoolExecutor() as pool:
        said = list(pool.map(cell, "ab"))
    assert said == [f"{cache}/{name}.draft\n{cache}/shared.draft\n" for name in "ab"]
    assert {path.name for path in cache.iterdir() if path.suffix != ".lock"} == {"a", "b", "shared"}
    assert (cache / "a/link").read_text() == f"{cache}/a.draft\n"
