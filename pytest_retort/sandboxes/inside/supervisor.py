"""The first process of every box. Run as a script, by `python -I -S`.

The host sends file descriptors over one Unix socket: a channel, and for a program its three pipes.
The supervisor forks for each channel, and the fork answers the one JSON request that comes over it.
A fork that starts a program stays as its reaper, and adopts its orphans. The kernel closes these
sockets however the host dies, and a closed socket means: end everything.
"""

from __future__ import annotations

import errno
import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

TITLE = b"box-supervisor"
MARKER = "RETORT_PROGRAM_ID"
EXIT_NOTE = "RETORT_EXIT_NOTE"  # a file for how the program ended, in case the host has gone
POLITE_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
INTERRUPT_SECONDS = 1.5  # with the host gone: SIGINT, SIGTERM after this, and SIGKILL after this
KILL_SECONDS = 2
PR_SET_DUMPABLE, PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 4, 15, 36


def read(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123 - pathlib is slow to import
        return file.read()


def stat_fields(pid: int | str) -> list[bytes]:
    """The fields of /proc/PID/stat, from the state on."""
    return read(f"/proc/{pid}/stat").rpartition(b") ")[2].split()


def prctl(option: int, value: int | bytes) -> None:
    import ctypes

    ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def rename_process() -> None:
    """Keep out of the way of an agent's `pkill -9 -f python`, and of its debugger."""
    import ctypes

    start, end = (int(field) for field in stat_fields("self")[45:47])
    if end - start > len(TITLE):
        ctypes.memmove(start, TITLE.ljust(end - start, b"\0"), end - start)
    prctl(PR_SET_NAME, TITLE)
    prctl(PR_SET_DUMPABLE, 0)


def with_descendants(roots: Iterable[int], parents: dict[int, int]) -> set[int]:
    found = set(roots)
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found


class ProcessTree:
    """The processes that come from this one. On Linux none can leave: we adopt the orphans."""

    def __init__(self) -> None:
        self.marks: dict[str, str] = {}
        prctl(PR_SET_CHILD_SUBREAPER, 1)

    def members(self, spared: Iterable[int] = ()) -> set[int]:
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return set()
        parents = {}
        for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError, IndexError):
                parents[int(name)] = int(stat_fields(name)[1])
        return (
            with_descendants([os.getpid()], parents)
            - with_descendants(spared, parents)
            - {os.getpid()}
        )


class PortableProcessTree(ProcessTree):
    """Without Linux: our descendants, our session, and what carries our mark in its environment."""

    def __init__(self) -> None:
        self.marks = {MARKER: os.urandom(12).hex()}
        self.born = time.time()

    def members(self, spared: Iterable[int] = ()) -> set[int]:
        parents, young = {}, []
        for line in self.ps("-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "etime="):
            pid, parent, state, age = line.split()
            if not state.startswith("Z") and self.exists(int(pid)):
                parents[int(pid)] = int(parent)
                if self.seconds(age) <= time.time() - self.born + 2:
                    young.append(pid)
        ours = {os.getpid()}
        for pid in young:
            with suppress(OSError):
                if os.getsid(int(pid)) == os.getpid():
                    ours.add(int(pid))
        with_environment = "-Eww" if sys.platform == "darwin" else "eww"
        listing = self.ps(with_environment, "-o", "pid=", "-o", "command=", "-p", ",".join(young))
        ours.update(int(line.split()[0]) for line in listing if self.marks[MARKER] in line)
        return with_descendants(ours, parents) - with_descendants(spared, parents) - {os.getpid()}

    @staticmethod
    def ps(*args: str) -> list[str]:
        import subprocess

        listing = subprocess.run(["ps", *args], capture_output=True, check=False).stdout
        return [line.decode(errors="replace") for line in listing.splitlines()]

    @staticmethod
    def exists(pid: int) -> bool:
        """False for the `ps` that made the list, and for other users' processes."""
        try:
            os.kill(pid, 0)
        except OSError:
            return False
        return True

    @staticmethod
    def seconds(age: str) -> int:
        """Read [[days-]hours:]minutes:seconds."""
        parts = reversed(age.replace("-", ":").split(":"))
        return sum(
            int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False)
        )


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.unread = b""

    def send(self, **message: object) -> None:
        with suppress(OSError):
            self.connection.sendall(json.dumps(message).encode() + b"\n")

    def hand_over(self, *sockets: socket.socket) -> None:
        socket.send_fds(self.connection, [b"{}\n"], [each.fileno() for each in sockets])

    def receive(self) -> Any:
        """The next message, or None once the host has gone."""
        while b"\n" not in self.unread:
            try:
                data = self.connection.recv(65536)
            except OSError:
                return None
            if not data:
                return None
            self.unread += data
        line, _, self.unread = self.unread.partition(b"\n")
        return json.loads(line)


class Reaper:
    """Reaps this process's children, and ends its tree."""

    def __init__(self, linux: bool, channel: Channel) -> None:
        self.forks: set[int] = set()  # of the supervisor, one for each request
        self.tree = ProcessTree() if linux else PortableProcessTree()
        self.channel = channel
        self.program: int | None = None
        self.exit_note: str | None = None
        self.born = time.monotonic()
        self.signalled = False
        self.alarm, self.alarm_writer = os.pipe()
        os.set_blocking(self.alarm_writer, False)
        signal.set_wakeup_fd(self.alarm_writer, warn_on_full_buffer=False)

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.program:
                    self.program = None
                    returncode = os.waitstatus_to_exitcode(ended[1])
                    self.leave_note(returncode)
                    self.channel.send(returncode=returncode)
                elif ended[0] in self.forks:
                    self.forks.remove(ended[0])
                    if os.WIFSIGNALED(ended[1]):  # its program would run on, and spend, unseen
                        self.signal_each(self.tree.members(self.forks), signal.SIGKILL)

    @staticmethod
    def signal_each(pids: Iterable[int], number: int) -> None:
        for pid in sorted(pids):  # parents first, so that none acts on the end of its child
            with suppress(OSError):
                os.kill(pid, number)

    def before_signal(self) -> None:
        """At the last moment, so that a program which has just ended counts as unsignalled."""
        self.reap()
        self.signalled = True

    def leave_note(self, returncode: int) -> None:
        seconds = time.monotonic() - self.born
        note = {"returncode": returncode, "signalled": self.signalled, "seconds": seconds}
        if self.exit_note:
            with suppress(OSError), open(self.exit_note, "x") as file:  # noqa: PTH123
                json.dump(note, file)

    def sleep(self, seconds: float | None, *sockets: socket.socket) -> bool:
        """Until a child ends, or one of `sockets` can be read, which gives True."""
        watched = [self.alarm, *(each.fileno() for each in sockets)]
        ready, _, _ = select.select(watched, [], [], seconds)
        if self.alarm in ready:
            os.read(self.alarm, 4096)
        self.reap()
        return any(fd != self.alarm for fd in ready)

    def await_host(self) -> None:
        while not self.channel.unread and not self.sleep(None, self.channel.connection):
            pass

    def end_tree(self, *steps: tuple[int, float]) -> None:
        """Send each signal and wait its seconds, and then kill what is left."""
        for number, seconds in (*steps, (signal.SIGKILL, KILL_SECONDS)):
            deadline = time.monotonic() + seconds
            members = targets = self.tree.members()
            while members:
                self.before_signal()
                self.signal_each(targets, number)
                if time.monotonic() >= deadline:
                    break
                self.sleep(0.05)
                members = self.tree.members()
                targets = members if number == signal.SIGKILL else set()
            if not members:
                break
        self.reap()

    def start(self, request: Any, pipes: list[int]) -> None:
        os.chdir(request["cwd"])
        name, env = request["args"][0], {**request["env"], **self.tree.marks}
        self.exit_note = env.pop(EXIT_NOTE, None)
        self.program = os.posix_spawn(
            name if "/" in name else find(name, env["PATH"]),
            request["args"],
            env,
            file_actions=[(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(pipes)],
            setpgroup=0,
            setsigdef=(*POLITE_SIGNALS, signal.SIGPIPE, signal.SIGXFSZ),
            setsigmask=(),
        )
        for fd in pipes:
            os.close(fd)
        self.channel.send()

    def follow_requests(self) -> None:
        while True:
            self.await_host()
            order = self.channel.receive()
            if order is None:
                self.end_tree(
                    (signal.SIGINT, INTERRUPT_SECONDS), (signal.SIGTERM, INTERRUPT_SECONDS)
                )
                return
            if "grace" in order:
                self.end_tree((signal.SIGTERM, order["grace"]))
                return
            self.before_signal()
            if self.program is not None:
                with suppress(OSError):
                    os.kill(self.program, order["signal"])


def find(name: str, path: str) -> str:
    for file in [name] if "/" in name else [f"{folder}/{name}" for folder in path.split(":")]:
        if os.path.isfile(file) and os.access(file, os.X_OK):  # noqa: PTH113
            return file
    raise FileNotFoundError(errno.ENOENT, "not on PATH", name)


def answer(channel: Channel, pipes: list[int], linux: bool) -> None:
    request = channel.receive()
    try:
        if request["do"] == "start":
            os.setsid()
            reaper = Reaper(linux, channel)
            reaper.start(request, pipes)
            reaper.follow_requests()
        elif request["do"] == "which":
            channel.send(file=find(request["name"], request["path"]))
        elif request["do"] == "listen":
            channel.hand_over(socket.create_server(("127.0.0.1", request["port"])))
        elif request["do"] == "sockets":
            channel.hand_over(*(socket.socket(request["family"]) for _ in range(request["count"])))
    except OSError as error:
        channel.send(error=error.strerror, errno=error.errno, about=error.filename)
    except ValueError as error:  # a NUL in an argument or a variable
        channel.send(error=str(error), errno=None, about=None)


def supervise(control: socket.socket, linux: bool) -> None:
    for number in (*POLITE_SIGNALS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    if linux:
        rename_process()
    reaper = Reaper(linux, Channel(control))
    with suppress(OSError):
        control.sendall(b".")
        while True:
            reaper.await_host()
            _, fds, _, _ = socket.recv_fds(control, 1, 4)
            if not fds:
                break
            control.sendall(b".")
            fork_for(fds, reaper, linux)
    # Signal 0 does nothing: the reapers get the time to end their programs gently.
    reaper.end_tree((0, 2 * INTERRUPT_SECONDS + 0.5))


def fork_for(fds: list[int], supervisor: Reaper, linux: bool) -> None:
    channel = Channel(socket.socket(fileno=fds[0]))
    try:
        if (pid := os.fork()) == 0:
            try:
                supervisor.channel.connection.close()
                for fd in fds:
                    os.set_inheritable(fd, False)
                answer(channel, fds[1:], linux)
            finally:
                os._exit(0)
        supervisor.forks.add(pid)
    except OSError as error:  # the limit on processes
        channel.send(error=error.strerror, errno=error.errno, about=None)
    channel.connection.close()
    for fd in fds[1:]:
        os.close(fd)


def main(means: str) -> None:
    """The control socket is stdin."""
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    supervise(control, linux=means == "linux")
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
