"""Nothing outlives its command, its box, or the process that opened the box."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from pytest_retort.errors import BenchError
from tests.support.boxes import SANDBOXES, box_spec, eventually, sh
from tests.support.programs import PROJECT

OPENER = """
import signal, sys, pathlib
from tests.support.boxes import SANDBOXES, box_spec
name, root, script = sys.argv[1:]
signal.signal(signal.SIGINT, lambda *_: None)
box = SANDBOXES[name].open(box_spec(pathlib.Path(root), run_id="killed-" + root))
process = box.start(["sh", "-c", script])
for line in sys.stdin:
    print(process.wait(0.5), flush=True)
"""


def test_run_ends_what_its_command_left_and_nothing_else(cleaner, root, sleepers):
    with cleaner.open(box_spec(root)) as box:
        box.start(["sh", "-c", f"exec {sleepers.plain}"])
        sleepers.wait_for(1)
        [bystander] = sleepers.alive()
        result = sh(box, f"{sleepers.plain} & {sleepers.daemon}; sleep .3; echo done", timeout=60)
        assert (result.stdout, result.stderr, result.timed_out) == ("done\n", "", False)
        assert sleepers.alive() == [bystander]


def test_stop_asks_first_and_then_kills(cleaner, root, sleepers):
    with cleaner.open(box_spec(root)) as box:
        script = f"trap 'echo asked; exit 5' TERM; {sleepers.daemon}; {sleepers.plain} & wait"
        process = box.start(["sh", "-c", script])
        sleepers.wait_for(2)
        process.stop(grace=0.5)
        assert not sleepers.alive()
        assert (process.wait(0), process.stdout.read()) == (5, b"asked\n")


def test_close_ends_the_orphans_of_a_program_that_has_ended(cleaner, root, sleepers):
    before = set(psutil.Process().children())
    with cleaner.open(box_spec(root)) as box:
        box.start(["sh", "-c", f"env -i {sleepers.plain} &"]).wait()
        sleepers.wait_for(1)
    assert not sleepers.alive()
    assert set(psutil.Process().children()) <= before


@pytest.mark.slow
def test_ctrl_c_spares_the_box_and_kill_9_of_its_opener_ends_it(cleaner, root, sleepers, request):
    [name] = [name for name, sandbox in SANDBOXES.items() if sandbox is cleaner]
    script = f"trap 'echo > asked; exit' INT; {sleepers.daemon}; {sleepers.plain} & wait"
    with subprocess.Popen(
        [sys.executable, "-c", OPENER, name, root, script],
        cwd=PROJECT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    ) as opener:
        sleepers.wait_for(2)
        helpers = psutil.Process(opener.pid).children(recursive=True)
        os.killpg(opener.pid, signal.SIGINT)
        opener.stdin.write(b"\n")
        assert opener.stdout.readline() == b"None\n"
        os.killpg(opener.pid, signal.SIGKILL)

    def nothing_is_left():
        if name == "docker":
            label = {"label": f"pytest-retort.run=killed-{root}"}
            if request.getfixturevalue("docker_engine").containers(all=True, filters=label):
                return False
        return not sleepers.alive() and not any(map(_runs, helpers))

    assert eventually(nothing_is_left, seconds=10)
    assert (root / "work" / "asked").exists()


def _runs(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets us adopt orphans")
def test_losing_a_programs_keeper_is_our_error_and_leaves_nothing(sandbox, root, sleepers):
    with sandbox.open(box_spec(root)) as box:
        process = box.start(["sh", "-c", f"{sleepers.plain} & read _; kill -9 $PPID; wait"])
        process.stdin.close()
        with pytest.raises(BenchError, match="supervisor was killed"):
            process.wait(30)
        assert sh(box, "ps -o args= -p $PPID").stdout.strip() == "box-supervisor"
    assert not sleepers.alive()
