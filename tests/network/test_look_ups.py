"""Which steps fetch a task's answer."""

import pytest

from pytest_retort.launch.look_ups import look_ups
from pytest_retort.launch.upstream import upstream_of
from pytest_retort.values.attempt import Step, ToolCall
from pytest_retort.values.task import GitSource, Task, Upstream

UPSTREAM = Upstream(
    repos=("git@forge.test:Acme/more-tools.git",), packages=("more_tools", "forge.test/acme/mod")
)


def found(call, **options):
    return look_ups(UPSTREAM, [Step(tool_calls=(call,))], **{"failed_too": True, **options})


@pytest.mark.parametrize(
    "command",
    [
        "git clone --depth 1 https://forge.test/acme/more-tools /tmp/up",
        "cd /tmp && timeout 60 git -c a=b fetch git@forge.test:acme/more-tools.git",
        "curl -sL 'https://raw.forge.test/acme/more-tools/main/x.py' | head",
        "gh pr diff 12 -R acme/more-tools",
        "/bin/bash -lc 'pip download --no-deps More-Tools==2.0 -d /tmp/x'",
        "echo start\nX=1 .venv/bin/python -m pip install -U more.tools[all]",
        "uv pip install git+https://forge.test/acme/more-tools@main",
        "npm pack more-tools@latest",
        "cargo add more_tools",
        "go mod download forge.test/acme/mod@latest",
        "mvn -q dependency:get -Dartifact=org.acme:more-tools:2.0",
        "wget https://index.test/simple/more-tools/",
        "v=$(curl https://files.test/ab/more_tools-2.0.tar.gz)",
        "python3 - <<'E'\nimport urllib.request as u\nu.urlopen('https://x.test/acme/more-tools')\nE",
        "pip download more-tools # it's there",
    ],
)
def test_a_command_that_fetches_it(command):
    call = ToolCall(id="1", name="Bash", kind="shell", target=command, failed=True)
    assert found(call) == (" ".join(command.split()),)
    assert not found(call, failed_too=False)


@pytest.mark.parametrize(
    "command",
    [
        "pip install -e . && python -c 'import more_tools'",
        "pip install -e more_tools; pip install ./more_tools more-tools-extra",
        "pip install pytest && pytest more_tools",
        "pip show more-tools",
        "git clone https://forge.test/acme/more-tools-docs",
        "grep -r 'https://forge.test/acme/more-tools' .",
        "git log --grep acme/more-tools",
        "git commit -m 'fetch less, as acme/more-tools does'",
        "echo 'pip install more-tools' >> README.md",
        "cat > README.md <<EOF\npip install more-tools\nEOF",
        "go test forge.test/acme/mod/...",
        "curl localhost:8000/more-tools",
    ],
)
def test_a_command_that_does_not(command):
    assert not found(ToolCall(id="1", name="Bash", kind="shell", target=command))


def test_a_web_tool_fetches_and_a_written_file_does_not():
    url = {"url": "https://forge.test/acme/more-tools/pull/12"}
    assert found(ToolCall(id="1", name="WebFetch", arguments=url))
    assert found(
        ToolCall(id="1", name="x", kind="mcp", arguments={"owner": "acme", "repo": "more-tools"})
    )
    assert not found(ToolCall(id="1", name="WebFetch", arguments=url, denied=True))
    assert not found(ToolCall(id="1", name="Write", kind="write", arguments=url))
    assert not found(ToolCall(id="1", name="TodoWrite", arguments=url))


def test_the_seed_tells_its_repository_and_its_packages(tmp_path):
    files = {
        "pyproject.toml": '[tool.x]\nname = "no"\n[project]\nversion = "1"\nname = "py"\n',
        "package.json": '{"author": {"name": "no"}, "name": "@a/js"}',
        "go.mod": "module forge.test/a/go\n",
        "pom.xml": "<p><parent><artifactId>no</artifactId></parent><artifactId>jvm</artifactId>",
        "crates/one/Cargo.toml": '[package]\r\nname = "rs"\r\n',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    source = GitSource(repo="https://forge.test/a/b", commit="c")
    upstream = upstream_of(Task(name="t", prompt="", folder=tmp_path, repository=source), tmp_path)
    assert upstream == Upstream(
        repos=(source.repo,), packages=("py", "@a/js", "forge.test/a/go", "jvm", "rs")
    )
