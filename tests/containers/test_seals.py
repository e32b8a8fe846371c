"""What a seal, or a copy of the work, must not turn into a verdict."""

import pytest

from tests.support.harbor_tasks import PLAIN_VERIFIER, write_task
from tests.support.hermetic import refusing_url
from tests.support.servers import web_server

pytestmark = pytest.mark.slow


@pytest.fixture
def site():
    with web_server(address="127.0.0.2") as site:
        site.get = f"python3 -c 'import urllib.request as web; web.urlopen(\"{site.url}\")' 2>&-"
        yield site


def test_a_verifier_that_is_refused_a_host_in_silence_is_an_error_that_names_it(project, site):
    stop = "{ echo 0 > /logs/verifier/reward.txt; exit; }"
    verifier = PLAIN_VERIFIER.replace("\n", f"\n{site.get} || {stop}\n", 1)
    write_task(project.path / "box", verifier=verifier)
    project.use(["./box"], "reference", network={"mode": "sealed", "allow": site.host})
    project.run()
    [(status, reward, reason)] = project.column("status", "reward", "reason")
    assert (status, reward, site.seen) == ("error", None, [])
    assert f"the seal refused it {site.host}" in reason and "`network: open`" in reason


def test_verify_gives_a_solution_the_network_that_an_agent_will_have(project, site):
    write_task(project.path / "box", solve=f"{site.get} && echo hello > greeting")
    network = f"{{mode: sealed, allow: '{site.host}'}}"
    said = project.retort("tasks", "verify", "./box", "--repeat", "1", "--network", network)
    assert (said.code, len(site.seen)) == (0, 1)


def test_work_in_a_container_counts_as_a_change_and_its_harm_is_not_forgotten(project, site):
    check = "grep -q hello /app/greeting; [ -e /etc/debian_version ]"
    write_task(project.path / "box", check=check)
    work = "echo hello > greeting; rm /etc/debian_version; exit 127"
    script = f"{site.get}; mkdir ~/.mine; [ $RETORT_REPLICATE = 1 ] || {{ {work}; }}"
    project.use(["./box"], "mine", script=script, network="sealed", replicates=2)
    project.run()
    assert "the archive lacks /etc/debian_version" in project.retort("rescore").output
    assert sorted(project.column("replicate", "status")) == [(1, "error"), (2, "failed")]


def test_no_program_of_a_sealed_container_has_the_key_or_loses_the_images_options(project):
    asks = 'env = { KEY = "${ANTHROPIC_API_KEY}" }'
    search = "grep -lsa dummy-anthropic-ke[y] /proc/[0-9]*/environ"
    write_task(
        project.path / "box",
        toml=f"[environment]\n{asks}\n[verifier]\n{asks}",
        build='ENV MAVEN_OPTS=-Down\nENTRYPOINT ["env"]',
        check=f'[ -z "$(cat /app/found; {search})" ]; [[ $MAVEN_OPTS = "-Down "*proxyPort* ]]',
    )
    tasks = [{"source": "./box", "pass_env": ["ANTHROPIC_API_KEY"]}]
    profile = {"api": "anthropic", "base_url": refusing_url()}
    project.use(tasks, "mine", script=f"{search} > found; true", network="sealed", profile=profile)
    project.run()
    assert project.column("status", "reason") == [("passed", None)]
