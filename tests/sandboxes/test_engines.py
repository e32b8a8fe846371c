"""Finding the engine as the `docker` command does, and engines that are not on this machine."""

import hashlib
import json
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.containers import engine
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.values.cell import SandboxSettings
from pytest_retort.values.container import ImageSource
from tests.support.boxes import box_spec, sh, write
from tests.support.docker_engine import BARE_IMAGE
from tests.support.programs import PROJECT, TOOLS

# In the place of ssh: it runs the remote command here.
SSH = """#!/bin/sh
echo "$@" > {folder}/asked
while [ "$1" != -- ]; do shift; done; shift 2
DOCKER_HOST={host} PATH={programs} exec "$@"
"""


def works(root):
    spec, text = box_spec(root), "x" * 3_000_000
    container = Docker().create_container(spec, Docker().ready_image(ImageSource(name=BARE_IMAGE)))
    try:
        with container.open(spec) as box:
            assert sh(box, "tee /made", input=text).stdout == text
        container.stop()
        return PurePosixPath("/made") in container.changes()
    finally:
        Docker().remove_container(spec.run_id)


@pytest.mark.slow
def test_an_engine_over_tcp(docker_host, root, monkeypatch):
    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def serve():
        with suppress(OSError):
            while True:
                ends = [listener.accept()[0], socket.socket(socket.AF_UNIX)]
                ends[1].connect(docker_host.removeprefix("unix://"))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=copy, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{listener.getsockname()[1]}")
        assert works(root)


@pytest.mark.slow
def test_an_engine_over_ssh_in_a_context_runs_only_container_tasks(
    docker_host, root, tmp_path, monkeypatch
):
    programs = TOOLS / "docker/engine/usr/bin"
    write(tmp_path / "ssh", SSH.format(folder=tmp_path, host=docker_host, programs=programs), 0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("DOCKER_HOST")
    endpoints = {"docker": {"Host": "ssh://ann@builder.invalid:2222", "SkipTLSVerify": False}}
    context = Path.home() / ".docker/contexts/meta" / hashlib.sha256(b"far").hexdigest()
    write(
        context / "meta.json", json.dumps({"Name": "far", "Metadata": {}, "Endpoints": endpoints})
    )
    write(Path.home() / ".docker/config.json", '{"currentContext": "far"}')
    assert works(root)
    asked = (tmp_path / "asked").read_text()
    assert asked.endswith("-l ann -p 2222 -- builder.invalid docker system dial-stdio\n")
    with pytest.raises(BenchError, match=r"builder.invalid:2222 cannot see.*--tx ssh"):
        Docker().open(box_spec(root))


def test_an_engine_that_is_not_there_gives_the_cause(tmp_path, monkeypatch):
    assert "/nonexistent/docker.sock: No such file" in Docker().problem(SandboxSettings())
    write(tmp_path / "ssh", "#!/bin/sh\necho Permission denied >&2; exit 255", 0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("DOCKER_HOST", "ssh://refuses.invalid")
    assert "refuses.invalid: Permission denied" in Docker().problem(SandboxSettings())
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.setenv("DOCKER_CONTEXT", "mistyped")
    monkeypatch.setattr(engine, "_connected", lambda address, _: pytest.fail(f"it tried {address}"))
    assert "mistyped" in Docker().problem(SandboxSettings())


@pytest.mark.slow
@pytest.mark.skipif(PROJECT.is_relative_to("/tmp"), reason="the tests' engine sees /tmp")
def test_a_workspace_that_the_engine_cannot_see_is_refused_with_the_cure(docker_engine):
    root = TOOLS / "cache" / "unshared-workspace"
    with pytest.raises(BenchError, match=r"cannot see .*cache\. Share .*`workspace_root`"):
        Docker().open(box_spec(root))
