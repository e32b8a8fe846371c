"""What only the docker sandbox does."""

import io
import os
import shutil
import socket
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers import engine, images, launch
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
