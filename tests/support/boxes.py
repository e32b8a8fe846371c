"""Helpers for tests that open boxes and watch the processes in them."""

import time
import uuid
from contextlib import suppress

import psutil

from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.sandboxes.local import Local
from pytest_retort.sandboxes.protocol import BoxSpec
from pytest_retort.values.cell import SandboxSettings
from tests.support.docker_engine import IMAGE

SANDBOXES = {
    "local": Local(),
    "portable": Local(linux_means=False),  # as on macOS
    "bubblewrap": Bubblewrap(),
    "docker": Docker(),
}


def box_spec(root, **more):
    more.setdefault("settings", SandboxSettings(image=IMAGE))
    more.setdefault("run_id", uuid.uuid4().hex)
    return BoxSpec(root=root, cwd=root / "work", home=root / "home", tmp=root / "tmp", **more)


def sh(box, script, **more):
    return box.run(["sh", "-c", script], **more)


def write(path, text="secret", mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


class Sleepers:
    """Processes that are known from outside any box by how long they sleep."""

    def __init__(self):
        self.seconds = f"300.{uuid.uuid4().int % 10**12}"
        self.plain = f"sleep {self.seconds}"
        # In a session of its own, orphaned, deaf to polite signals, and holding the pipes.
        self.daemon = (
            'python3 -c "import os, signal as s; os.setsid(); os.fork() and os._exit(0); '
            "[s.signal(n, s.SIG_IGN) for n in (2, 15)]; "
            f"os.execvp('sleep', ['sleep', '{self.seconds}'])\""
        )

    def alive(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.name() == "sleep" and process.cmdline()[1:] == [self.seconds]:
                    found.append(process)
        return found

    def wait_for(self, count):
        assert eventually(lambda: len(self.alive()) == count), self.alive()
