"""`retort clean` removes what is left over, and never results, paid work or what is in use."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pytest_retort.launch.leftovers import PaidWork, Why, of_engine
from pytest_retort.sandboxes.containers.engine import connect
from pytest_retort.sandboxes.containers.inventory import labelled
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.store.folder import RunFolder, new_run_id
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.container import ImageSource
from tests.support.boxes import box_spec, write
from tests.support.commands import retort
from tests.support.docker_engine import BARE_IMAGE, docker_engine, docker_host  # noqa: F401
from tests.support.runs import make_launch, make_score

USES_THE_CACHE = (
    "from pytest_retort.task.checkout import cache_root; cache_root(); print(); input()"
)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RETORT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("RETORT_WORKSPACE_ROOT", str(tmp_path / "workspaces"))
    return tmp_path


def old(path):
    os.utime(write(path), (time.time() - 40 * 86400,) * 2)
    return path


def left(machine, *, scored=False, **launch):
    """A file in the workspace of a new run, which has a record if `launch` says anything."""
    run = RunFolder.of(machine / ".retort", new_run_id())
    if launch:
        run.write_launch(make_launch(id=run.path.name, **launch))
    if scored:
        run.add_score(make_score())
    return write(machine / "workspaces" / run.path.name / "work/file")


def test_it_lists_first_and_then_removes_only_what_may_go(machine):
    unpaid = left(machine)
    write(unpaid.parents[1].with_suffix(".disposable"), "123")
    go = [
        old(machine / "cache/languages/go/file"),
        old(machine / "cache/environments/abc/file"),
        old(machine / "cache/environments/abc.lock"),
        left(machine, result=Attempt(), archived=True, scored=True),
        unpaid,
    ]
    paid = [
        left(machine, result=Attempt(), archived=True),
        left(machine, result=Attempt(), archived=False, scored=True),
        left(machine, result=None, archived=False),
        left(machine),
    ]
    recent = write(machine / "cache/languages/python/file")
    never = [
        old(machine / "cache/writer/paid-reply"),
        old(machine / "cache/the-users-own/file"),
        old(machine / "workspaces/the-users-own/file"),
        *(machine / ".retort").rglob("*.json"),
    ]

    def existing():
        return list(filter(Path.exists, [*go, *paid, recent, *never]))

    listed = retort("clean").words
    assert "To remove 4 items, add --remove." in listed and "1 cache, 0.0 MB" in listed
    assert "No container, image or volume was looked at" in listed
    assert existing() == [*go, *paid, recent, *never]
    assert "Removed 4 items" in retort("clean", "--remove").words
    assert existing() == [*paid, recent, *never]
    retort("clean", "--remove", "--discard-paid-work", "--older-than", "0")
    assert existing() == never
    assert [path.name for path in (machine / "workspaces").iterdir()] == ["the-users-own"]

    everything = ("--remove", "--discard-paid-work", "--dir", "elsewhere")
    retort("clean", *everything, "--workspace-root", machine / ".retort/runs")
    assert existing() == never
    assert "no number of days" in retort("clean", "--older-than", "nan", code=2).err


def test_nothing_goes_while_another_process_uses_the_cache(machine):
    file = old(machine / "cache/git/abc/file")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", USES_THE_CACHE], **pipes) as other:
        other.stdout.readline()
        assert "stays: in use" in retort("clean", "--remove", code=3).words
        other.communicate(b"\n")
    assert file.exists()
    retort("clean", "--remove")
    assert not file.exists()


@pytest.mark.slow
def test_a_kept_container_holds_its_image_and_volumes_until_it_may_go(docker_engine, tmp_path):  # noqa: F811
    """Other tests use this engine meanwhile, so it removes only its own."""
    write(tmp_path / "Dockerfile", f"FROM {BARE_IMAGE}\nENV PLACE={tmp_path}")
    image, spec = Docker().ready_image(ImageSource(folder=tmp_path)), box_spec(tmp_path / "root")
    [tag] = docker_engine.inspect_image(image.id)["RepoTags"]
    container = Docker().create_container(spec, image)

    def ours(*, may_go):
        found = list(of_engine(labelled(connect()), PaidWork(tmp_path, tmp_path, may_go)))
        supervisors = [each.stays for each in found if "-supervisor-" in each.name]
        assert may_go or Why.IN_USE in supervisors
        return [each for each in found if each.name == tag or spec.run_id in each.name]

    assert [each.stays for each in ours(may_go=True)] == [Why.IN_USE, Why.IN_USE]
    container.stop()
    assert [each.stays for each in ours(may_go=False)] == [Why.MAYBE_PAID, Why.IN_USE]
    theirs = docker_engine.create_container(tag, ["true"])
    assert [each.stays for each in ours(may_go=True)] == [None, Why.IN_USE]
    docker_engine.remove_container(theirs)
    for each in ours(may_go=True):
        assert each.stays is None
        each.remove()
    assert ours(may_go=True) == [] and docker_engine.images(BARE_IMAGE)
