"""A task's own container: nothing is shared, and it outlives its boxes."""

import os
import socket
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers import images
from pytest_retort.sandboxes.containers.engine import MADE_LABEL, RUN_LABEL
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.sandboxes.protocol import Mount, SecretMount
from pytest_retort.values.container import ImageSource
from tests.support.boxes import box_spec, eventually, sh, write
from tests.support.docker_engine import BARE_IMAGE
from tests.support.programs import PROJECT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("docker_engine")]

APP = PurePosixPath("/app")
LIMITS = {"max_file_bytes": 1000, "max_bytes": 1500}
KILLED = """
import pathlib, sys
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.values.container import ImageSource
from tests.support.boxes import box_spec
root, image, script = sys.argv[1:]
spec = box_spec(pathlib.Path(root), run_id=root)
container = Docker().create_container(spec, Docker().ready_image(ImageSource(name=image)))
container.open(spec).start(["sh", "-c", script], env={"RETORT_EXIT_NOTE": root + "/note"}).wait()
"""


@pytest.fixture
def spec(root):
    return replace(box_spec(root), cwd=Path(APP))


@pytest.fixture
def create(request):
    def create(spec, source=None):
        request.addfinalizer(lambda: Docker().remove_container(spec.run_id))
        image = Docker().ready_image(source or ImageSource(name=BARE_IMAGE))
        return Docker().create_container(spec, image)

    return create


def dockerfile(folder, *lines):
    """Never one that an earlier test has built."""
    text = "\n".join([f"FROM {BARE_IMAGE}", *lines, f"# {uuid.uuid4()}"])
    return write(folder / "Dockerfile", text).parent


def test_an_image_is_built_once_and_gives_its_user_folder_and_variables(
    docker_engine, spec, create, tmp_path, monkeypatch
):
    folder = dockerfile(
        tmp_path / "environment",
        "COPY . /app",
        "RUN useradd -m -G staff ann && chown ann /app",
        "ENV A=1",
        "USER ann",
    )
    write(folder / ".dockerignore", "\ufeff# a comment\r\nanswer.txt\r\n\r\n")
    write(folder / "answer.txt")
    builds, build = [], images._build
    monkeypatch.setattr(images, "_build", lambda *a, **k: builds.append(1) or build(*a, **k))
    with ThreadPoolExecutor(2) as pool:
        image, same = pool.map(Docker().ready_image, [ImageSource(folder=folder)] * 2)
    write(folder / "answer.txt", "ignored, so no reason to build again")
    container = create(spec, ImageSource(folder=folder))
    assert (image, image.user, builds) == (same, "ann", [1])
    assert MADE_LABEL in docker_engine.inspect_image(image.id)["Config"]["Labels"]

    with container.open(spec) as box:
        said = sh(box, "id -nG; echo $HOME $A $PWD >/dev/stdout; ls").stdout
        assert said == "ann staff\n/home/ann 1 /app\nDockerfile\n"
        assert sh(box, f"touch {spec.home}/x {spec.tmp}/x {spec.root}/x").returncode == 0
    with container.open(spec, user="root") as box:
        assert sh(box, "chown 7:7 Dockerfile && su ann -c whoami").stdout == "ann\n"
    with container.open(spec, user="1234:55") as box:
        assert sh(box, "id -u; id -G").stdout == "1234\n55\n"
    with pytest.raises(BenchError, match="has no user bob"):
        container.open(spec, user="bob")


def test_a_build_that_fails_or_hangs_says_why_and_ends(tmp_path, sleepers):
    broken = dockerfile(tmp_path / "a", "RUN echo no such package; exit 3")
    with pytest.raises(BenchError, match=r"(?s)a/Dockerfile.*code: 3.*\nno such package"):
        Docker().ready_image(ImageSource(folder=broken))
    with pytest.raises(BenchError, match=r"b/Dockerfile.*unknown instruction: RUM"):
        Docker().ready_image(ImageSource(folder=dockerfile(tmp_path / "b", "RUM true")))
    slow = dockerfile(tmp_path / "c", f"RUN {sleepers.plain}")
    with pytest.raises(BenchError, match="took more than 3 s"):
        Docker().ready_image(ImageSource(folder=slow, build_timeout_seconds=3))
    assert eventually(lambda: not sleepers.alive())
    with pytest.raises(BenchError, match="no Dockerfile"):
        Docker().ready_image(ImageSource(folder=tmp_path))


def test_what_an_ended_program_left_runs_on_and_a_stopped_one_takes_its_group(
    spec, create, sleepers
):
    container = create(spec)
    chatty = "while echo more; do echo >> beats; sleep .05; done &"
    with container.open(spec) as box:
        result = sh(box, f"head -c 900000 /dev/zero; {sleepers.plain} & {chatty}")
        assert result.stdout.count("\0") == 900_000
        assert sh(box, f"{sleepers.plain} & wait", timeout=0.5).timed_out
    with container.open(spec) as box:
        assert sh(box, "rm beats; sleep .5; test -e beats").returncode == 0
    assert len(sleepers.alive()) == 1
    container.stop()
    assert not sleepers.alive()
    with container.open(spec) as box:
        assert box.run(["ls"]).stdout == "beats\n"


def test_files_go_in_and_come_out_within_bounds(spec, create, tmp_path):
    container, out = create(spec), tmp_path / "out"
    write(tmp_path / "in/deep/run.sh", "#!/bin/sh\necho ran", 0o750)
    os.chown(tmp_path / "in/deep/run.sh", 4321, 4321)
    container.copy_in(tmp_path / "in", PurePosixPath("/tests/new"))
    script = """
        stat -c '%U %a' /tests/new/deep/run.sh; cp -p /tests/new/deep/run.sh 'é
x'
        touch taken
        mkdir sub; head -c 900 /dev/zero > sub/fits; head -c 901 /dev/zero > sub/crowded
        truncate -s 1T huge; mkfifo pipe; ln -s /etc etc; ln -s ../../x sub/up; ln -s .. sub/top
        ln -s top/../x sub/sneaky; ln -s ../sub/fits sub/fine
        rm /etc/issue; echo >> /etc/passwd
    """
    with container.open(spec) as box:
        assert sh(box, script).stdout == "root 750\n"
    (out / "taken").mkdir(parents=True)
    assert container.copy_out(APP, out, **LIMITS) == {
        "taken": "Is a directory",
        "huge": "too large",
        "pipe": "not a plain file",
        "sub/crowded": "over the limit on the size of all files",
        **dict.fromkeys(["etc", "sub/up", "sub/sneaky"], "a link that leads out"),
    }
    assert (out / "sub/fine").read_bytes() == bytes(900)
    assert subprocess.check_output([out / "é\nx"]) == b"ran\n"

    only = [PurePosixPath(name) for name in ("sub/fits", "etc/passwd", "absent", "../etc/group")]
    left = container.copy_out(APP, tmp_path / "few", only=only, **LIMITS)
    assert left == {"../etc/group": "outside the folder"}
    assert [file.name for file in (tmp_path / "few").rglob("*")] == ["sub", "fits"]
    assert container.copy_out(APP / "absent", tmp_path / "none", **LIMITS) == {}
    assert container.copy_out(APP / "etc", tmp_path / "none", **LIMITS) == {".": "not a folder"}
    assert not (tmp_path / "none").exists()

    changes = {str(path): change for path, change in container.changes().items()}
    assert {path.split("/")[1] for path in changes} == {"app", "etc", "tests"}
    expected = {"/etc/issue": "deleted", "/etc/passwd": "changed", "/app/sub/fits": "added"}
    assert expected.items() <= changes.items()


def test_our_files_arrive_and_changes_come_back_with_nothing_shared(
    docker_engine, spec, create, tmp_path
):
    script, token = write(tmp_path / "agent.sh", "mine", 0o700), write(tmp_path / "login/token")
    spec = replace(spec, mounts=(Mount(path=script), SecretMount(path=token.parent, mode="write")))
    container, log = create(spec), spec.tmp / "logs/log"
    with container.open(spec, user="nobody") as box:
        settings = write(spec.home / ".tool/settings", "set", 0o600)
        assert box.run(["cat", script, token, settings]).stdout == "minesecretset"
        for line in ("a", "b"):
            grow = f"mkdir -p {log.parent}; yes {line} | head -n 50000 >> {log}"
            sh(box, f"{grow}; echo {line} > {token}; ln -s /etc/passwd {log}.link")
            box.sync(log.parent, token)
        assert (log.read_text(), token.read_text()) == ("a\n" * 50000 + "b\n" * 50000, "b\n")
        assert list(log.parent.iterdir()) == [log]
        write(token, "renewed elsewhere")
        box.sync(token)
        assert token.read_text() == "renewed elsewhere" == box.run(["cat", token]).stdout
        assert box.seconds_since_change(spec.tmp) < 60 < box.seconds_since_change(Path("/proc/x"))
        settings.unlink()
    with container.open(replace(spec, mounts=())) as box:
        assert box.run(["cat", token, settings]).stdout == ""
    [found] = docker_engine.containers(filters={"label": f"{RUN_LABEL}={spec.run_id}"})
    assert {mount["Type"] for mount in found["Mounts"]} <= {"volume", "tmpfs"}
    assert set(container.changes()) == {APP}


def test_with_no_route_only_what_is_exposed_can_be_reached(
    docker_engine, spec, create, monkeypatch
):
    spec = replace(spec, routed=False)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        port = proxy.getsockname()[1]
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{port}")
        container, knock = create(spec), ["bash", "-c", f"echo > /dev/tcp/127.0.0.1/{port}"]
        with container.open(spec) as box:
            assert box.run(knock).returncode == 1
            box.expose(port)
            with container.open(spec) as other:
                other.expose(port)
            assert box.run(knock).returncode == 0
        with container.open(spec) as box:
            assert box.run(knock).returncode == 1
    [found] = docker_engine.containers(filters={"label": f"{RUN_LABEL}={spec.run_id}"})
    assert found["HostConfig"]["NetworkMode"] == "none"


def test_after_kill_9_it_stops_and_is_kept(docker_engine, root, sleepers, tmp_path):
    script = f"echo paid > {root}/work/done; (trap '' INT TERM; setsid {sleepers.plain})"
    with subprocess.Popen(
        [sys.executable, "-c", KILLED, root, BARE_IMAGE, script], cwd=PROJECT
    ) as p:
        sleepers.wait_for(1)
        p.kill()
    label = {"label": f"{RUN_LABEL}={root}"}
    assert eventually(lambda: not docker_engine.containers(filters=label), seconds=15)
    assert not sleepers.alive()
    Docker().kept_container(str(root)).copy_out(PurePosixPath(root), tmp_path / "out", **LIMITS)
    assert (tmp_path / "out/work/done").read_text() == "paid\n"
    assert '"signalled": true' in (tmp_path / "out/note").read_text()
    Docker().remove_container(str(root))
    assert Docker().kept_container(str(root)) is None
