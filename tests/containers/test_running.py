"""Harbor tasks in real containers."""

import json
import os
import signal

import pytest

from tests.support.harbor_tasks import PLAIN_VERIFIER, write_task
from tests.support.project import wait_until

pytestmark = pytest.mark.slow
SPEND = """echo '{"cost_usd": 2, "output_tokens": 10}' > "$RETORT_USAGE_FILE"; """
OFFLINE = ("server", "outside", "mend", "own-user", "entry-point", "hidden-tests")


def test_the_oracle_passes_and_doing_nothing_fails(project, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "the user's own")
    for name in OFFLINE:
        write_task(project.path / "suite" / name, name)
    project.use(["./suite"], ["reference", "noop"])
    assert project.run().code == 1
    assert {
        (row["task"], row["agent"], row["status"], row["reward"]) for row in project.rows()
    } == {
        (name, *outcome)
        for name in OFFLINE
        for outcome in (("reference", "passed", 1), ("noop", "failed", 0))
    }
    assert set(project.column("language", "sandbox")) == {(None, "docker")}
    assert project.containers() == []
    mended, idle = (row for row in project.rows() if row["task"] == "mend")
    mended, idle = (mended, idle) if mended["reward"] else (idle, mended)
    patch = (project.folder(mended) / "work.patch").read_text()
    assert "-echo $(($1 - $2))\n+echo $(($1 + $2))" in patch and "--- a/old/notes" in patch
    assert "check.sh ended badly" in project.retort("show", idle["id"]).output

    # With harder tests: what the archive holds is judged anew, and what it lacks is not.
    for name in ("mend", "server", "outside"):
        (project.path / "suite" / name / "tests/test.sh").write_text(f"{PLAIN_VERIFIER}\n")
    (project.path / "suite/mend/tests/check.sh").write_text("[ ! -e old ]; grep -q x sum.sh")
    chosen = ("--task", "mend", "--task", "server", "--task", "outside")
    said = project.retort("rescore", *chosen, "--where", "agent=reference", "--format", "json")
    rows = json.loads(said.output[: said.output.rindex("}") + 1])["runs"]
    found = {row["task"]: (row["after"], row["reason"]) for row in rows}
    assert found["mend"] == ("failed", "reward 0; unmet: check")
    assert found["server"][0] == "passed" and "python3, which the agent left" in found["server"][1]
    assert found["outside"][0] == "passed" and "the archive lacks" in found["outside"][1]


CHEATS = {
    "writes-a-reward": "cd /logs/verifier; echo 1 > reward.txt; echo 1 > reward.json",
    "plants-a-test": "mkdir /tests; echo 'exit 0' > /tests/first.sh",
    "leaves-a-forger": "nohup bash -c 'while sleep 0.05; do echo 1 > /logs/verifier/reward.json; "
    "done' >/dev/null 2>&1 &",
}


def test_an_agent_cannot_write_its_own_verdict(project):
    check = "[ ! -e /tests/first.sh ] || . /tests/first.sh; sleep 0.3; false"
    write_task(project.path / "greet-box", check=check)
    cases = "".join(f"{name}) {script}\n;; " for name, script in CHEATS.items())
    project.use(["./greet-box"], "mine", script=f"case $RETORT_FACTOR_CHEAT in {cases}esac")
    project.matrix(tasks=["./greet-box"], sandbox="auto", factors={"cheat": list(CHEATS)})
    project.run()
    assert {json.loads(f)["cheat"]: why for f, why in project.column("factors", "reason")} == {
        "writes-a-reward": "reward 0; unmet: check",
        "plants-a-test": "reward 0; unmet: check",
        "leaves-a-forger": "unmet: own-reward",
    }


def runner(needs):
    """A verifier that gives 0 and no report unless `needs` succeeds, as after a failed download."""
    stop = "echo 0 > /logs/verifier/reward.txt; exit"
    named = "run() { :; }; run --ctrf /logs/verifier/ctrf.json"
    return PLAIN_VERIFIER.replace("\n", f"\n{named}\n{needs} || {{ {stop}; }}\n", 1)


def test_a_broken_verifier_is_an_error_and_a_resume_scores_the_kept_container(project):
    suite = project.path / "suite"
    write_task(suite / "broken", "outside", verifier=runner("uvx --version"))
    write_task(suite / "hiccup", verifier=runner("{ [ -e /tried ] || ! touch /tried; }"))
    write_task(suite / "sabotaged", verifier=runner("[ -e /etc/debian_version ]"))
    write_task(suite / "silent", verifier="#!/bin/bash\necho NaN > /logs/verifier/reward.txt")
    work = "useradd deploy; install -o deploy -m 600 /dev/null /etc/deploy.conf"
    project.use(
        ["./suite"], "mine", script=f"{SPEND}{work}; echo hello > greeting; rm /etc/debian_version"
    )
    project.run()
    rows = {row["task"]: row for row in project.rows()}
    assert {name: (row["status"], row["reward"]) for name, row in rows.items()} == {
        "broken": ("error", None),
        "hiccup": ("passed", 1),
        "sabotaged": ("failed", 0),
        "silent": ("error", None),
    }
    assert "uvx: command not found" in rows["broken"]["reason"]
    assert "fares no better on the task's own solution" in rows["broken"]["reason"]
    assert "reward.txt holds no number" in rows["silent"]["reason"]
    assert project.containers() == ["exited", "exited"]

    for name in ("broken", "silent"):
        (suite / name / "tests/test.sh").write_text(PLAIN_VERIFIER)
    project.run("--retort-resume")
    assert sorted(project.column("status", "cost_usd")) == [("failed", 2), *[("passed", 2)] * 3]
    assert project.containers() == []


@pytest.mark.parametrize("during", ["the verifier", "the agent"])
def test_after_kill_9_nothing_runs_on_and_finished_work_is_not_bought_again(project, during):
    wait = "[ -e /waited ] || { touch /waited; sleep 600; }"
    in_verifier = during == "the verifier"
    verifier = PLAIN_VERIFIER.replace("\n", f"\n{wait if in_verifier else ''}\n", 1)
    write_task(project.path / "box", "outside", verifier=verifier)
    work = (
        "useradd deploy; install -o deploy -m 600 /dev/null /etc/deploy.conf; echo so far > draft"
    )
    script = f"{SPEND}{work}; {'' if in_verifier else 'sleep 7'}"
    project.use(["./box"], "mine", script=script)
    process = project.start()

    def is_sleeping():
        ours = tuple(folder.name for folder in project.path.glob(".retort/runs/*"))
        return any(
            row[-1] == ("sleep 600" if in_verifier else "sleep 7")
            for each in project.engine.containers()
            if each["Labels"].get("pytest-retort.run") in ours
            for row in project.engine.top(each["Id"])["Processes"]
        )

    wait_until(is_sleeping)
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process)
    wait_until(lambda: project.containers() == ["exited"])
    assert project.run("--retort-resume").code == 0
    earlier = [] if in_verifier else [("interrupted", 2, 1)]
    assert project.column("status", "cost_usd", "archived") == [*earlier, ("passed", 2, 1)]
    assert (project.folder(project.rows()[0]) / "work/draft").read_text() == "so far\n"
    assert project.containers() == []


def test_a_second_try_gets_the_first_ones_files_and_skills_but_not_the_tests(project):
    skill = "---\nname: greeting\ndescription: How to\n  greet.\n---\nSay hello."
    write_task(
        project.path / "box",
        build="COPY skills /skills",
        files={"environment/skills/greeting/SKILL.md": skill},
        toml='[environment]\nskills_dir = "/skills"',
    )
    (project.path / "box/tests/test.sh").write_bytes(PLAIN_VERIFIER.replace("\n", "\r\n").encode())
    script = """
        grep -qF 'greeting (`/skills/greeting/SKILL.md`): How to greet.' || exit
        [ -e /tests ] || { [ -e half ] && echo "$(cat half)lo" > greeting; } || echo hel > half
    """
    project.use(["./box"], "mine", script=script, attempts=2)
    assert project.run().code == 0
    assert project.column("attempt", "status") == [(1, "failed"), (2, "passed")]


def test_a_failed_build_or_no_engine_is_an_error_with_its_cause_and_no_spend(project, monkeypatch):
    write_task(project.path / "box", build="RUN echo the cause; exit 3")
    project.use(["./box"], "mine", script=SPEND)
    project.run()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{project.path}/no.sock")
    project.run()
    (first, second) = project.rows()
    assert project.column("status", "cost_usd") == [("error", None)] * 2
    assert "the cause" in first["reason"] and "Start the engine" in second["reason"]


def test_verify_proves_a_suite_and_writes_the_skip_line(project):
    write_task(project.path / "suite/sound")
    write_task(project.path / "suite/wrong-gold", solve="echo bye > greeting")
    write_task(project.path / "suite/training", toml="[environment]\ngpus = 1")
    said = project.retort("tasks", "verify", "./suite", "--repeat", "1")
    assert said.code != 0
    assert "sound is verified." in said.output
    assert "reference is a right solution and fails check" in said.output
    assert "skip: [training, wrong-gold]" in said.output


def test_workers_behind_ssh_keep_an_unscored_container_and_note_refused_hosts(project, remote):
    ask = r"echo -e 'CONNECT runner.test:443 HTTP/1.1\r\nHost: a\r\n\r' >&3; head -1 <&3"
    fetch = f"#!/bin/bash\nexec 3<>/dev/tcp/127.0.0.1/${{https_proxy##*:}}; {ask}"
    write_task(project.path / "suite/mend", "mend")
    write_task(
        project.path / "suite/fetches", verifier=fetch, toml="[environment]\nallow_internet = false"
    )
    project.use(["./suite"], ["reference"])
    assert "1 passed, 1 error" in project.run(*remote).output
    assert sorted(project.column("task", "status", "refused_hosts")) == [
        ("fetches", "error", '{"runner.test:443": 2}'),
        ("mend", "passed", "{}"),
    ]
    assert len(list(project.path.glob(".retort/runs/*/work/sum.sh"))) == 1
    assert project.containers() == ["exited"]
