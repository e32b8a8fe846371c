"""What every sandbox must do."""

import os
import signal
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.sandboxes.host import capture
from tests.support.boxes import box_spec, sh, write

ECHO_SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
client, _ = server.accept()
client.sendall(client.makefile("rb").read().upper())
"""
CLIENT = """
import socket, sys
print(socket.create_connection(("127.0.0.1", int(sys.argv[1]))).makefile().read())
"""


def test_run_gives_the_output_and_how_it_ended(box, root):
    result = sh(box, r"cat; printf 'bad \377' >&2; exit 3", input="café")
    assert (result.returncode, result.stdout, result.stderr) == (3, "café", "bad \ufffd")
    assert not result.timed_out and not result.truncated
    assert sh(box, "kill -TERM $$").returncode == -signal.SIGTERM
    assert sh(box, "cat").stdout == ""
    assert sh(box, "yes | head -n 1").stderr == ""

    late = sh(box, "echo begun; sleep 300", timeout=1)
    assert (late.timed_out, late.stdout) == (True, "begun\n")
    assert late.returncode != 0 and 1 <= late.seconds < 60

    assert sh(box, "pwd").stdout == f"{root / 'work'}\n"
    assert sh(box, "pwd; echo $A", cwd=root, env={"A": "é 1"}).stdout == f"{root}\né 1\n"


def test_large_input_and_output_are_bounded_and_never_block(box, monkeypatch):
    text = "x" * 3_000_000
    assert box.run(["cat"], input=text).stdout == text
    assert box.run(["true"], input=text).returncode == 0

    monkeypatch.setattr(capture, "KEPT_BYTES", 1000)
    result = sh(box, "echo first; head -c 5000000 /dev/zero; echo last")
    assert result.truncated and len(result.stdout) < 2100
    assert result.stdout.startswith("first\n") and result.stdout.endswith("last\n")
    assert "[4998011 bytes left out]" in result.stdout


def test_what_cannot_start_is_an_error_and_the_box_goes_on(box, root):
    write(root / "work" / "text")
    for program in ("no-such-program", "./no-such-program", "./text"):
        with pytest.raises(MissingProgram, match=program):
            box.run([program])
    with pytest.raises(BenchError, match="cannot start in") as caught:
        box.run(["true"], cwd=root / "absent")
    assert not isinstance(caught.value, MissingProgram)
    with pytest.raises(BenchError, match="null byte"):
        box.run(["echo", "a\0b"])
    assert box.which("no-such-program") is None
    assert box.run([box.which("sh"), "-c", "exit 4"]).returncode == 4
    box.close()
    with pytest.raises(BenchError, match="closed"):
        box.run(["true"])


def test_a_started_program_has_pipes_and_takes_signals(box):
    script = "trap 'echo asked; exit 7' INT; read line; echo got $line; while :; do sleep .1; done"
    process = box.start(["sh", "-c", script])
    for stream in (process.stdin, process.stdout, process.stderr):
        assert stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
    process.stdin.write(b"this\n")
    assert process.stdout.readline() == b"got this\n"
    assert process.wait(0.05) is None
    process.signal(signal.SIGINT)
    assert process.wait(30) == 7
    process.stop()
    assert process.stdout.read() == b"asked\n"


def test_all_output_is_in_the_pipe_when_the_end_is_told(box):
    for _ in range(20):
        process = box.start(["head", "-c", "60000", "/dev/zero"])
        process.wait(30)
        os.set_blocking(process.stdout.fileno(), False)
        assert process.stdout.read(100_000) == bytes(60000)


def test_the_environment_is_an_allow_list(sandbox, root, monkeypatch):
    passed = {"https_proxy": "http://proxy.invalid", "GOPROXY": "off", "UV_INDEX_URL": "index"}
    kept_out = ("ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "UV_PUBLISH_TOKEN", "PYTHONPATH")
    for name, value in {**passed, **dict.fromkeys(kept_out, "hush-hush")}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SSL_CERT_FILE", str(write(root.parent / "company.pem", "certificate")))
    write(root / "bin" / "git", "#!/bin/sh\necho ours", 0o755)
    with sandbox.open(box_spec(root, env={"PORT": "7"}, path=(root / "bin",))) as box:
        printed = box.run(["env"]).stdout
        assert sh(box, "git; cat $SSL_CERT_FILE").stdout == "ours\ncertificate"
    env = dict(line.split("=", 1) for line in printed.splitlines())
    expected = {**passed, "PORT": "7", "HOME": str(root / "home"), "TMPDIR": str(root / "tmp")}
    assert expected.items() <= env.items()
    assert "hush-hush" not in printed


def test_ports_lead_in_and_out(box):
    server = box.start(["python3", "-c", ECHO_SERVER])
    port = box.reach(int(server.stdout.readline()))
    with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
        client.sendall(b"in" * 500_000)
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == b"IN" * 500_000

    with socket.create_server(("127.0.0.1", 0)) as outside:
        outside.settimeout(30)
        port = outside.getsockname()[1]
        box.expose(port)
        box.expose(port)
        client = box.start(["python3", "-c", CLIENT, str(port)])
        with outside.accept()[0] as connection:
            connection.sendall(b"out")
    assert client.stdout.readline() == b"out\n"


def test_a_box_serves_many_threads_and_outlives_the_one_that_opened_it(sandbox, root):
    opened = []
    opener = threading.Thread(target=lambda: opened.append(sandbox.open(box_spec(root))))
    opener.start()
    opener.join()
    words = [str(number) for number in range(24)]
    with opened[0] as box, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda word: box.run(["cat"], input=word).stdout, words)) == words
