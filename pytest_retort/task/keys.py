"""The keys of a task's files. The readers and task.schema.json both come from these tables."""

from __future__ import annotations

from pytest_retort.userfiles.schema import (
    COUNT,
    POSITIVE,
    SCALAR,
    TEXT,
    VARIABLES,
    Keys,
    either,
    file_schema,
    key,
    named,
    one_or_more,
    record,
    words,
)

SEED: Keys = {
    "repo": key("A git URL, or a repository's folder relative to the task.", TEXT),
    "commit": key("The commit to start from.", SCALAR),
    "paths": key("Take only these files and folders.", one_or_more(TEXT)),
}
COMMAND = one_or_more(SCALAR)
SERVICE: Keys = {
    "name": key("In a list of services: db gives the variable DB_PORT.", TEXT),
    "command": key("A shell line that runs the server on $PORT, with $DATA_DIR.", COMMAND),
    "ready": key("A shell line that succeeds once the server answers.", COMMAND),
    "timeout_seconds": key("How long it may take to be ready. Default: 60.", POSITIVE),
}
ONE_SERVICE = record(SERVICE, required=["command", "ready"])
BASE_REPO: Keys = {"url": key("A git URL.", TEXT), "ref": key("A branch, tag or commit.", SCALAR)}
TASK: Keys = {
    "name": key("Default: the folder's name.", SCALAR),
    "description": key("A line for lists and reports.", TEXT),
    "prompt": key("What the agent is asked to do.", TEXT),
    "prompt_vars": key("Text for each {{name}} in the prompt.", named(SCALAR)),
    "extends": key("A task that gives every key and part that this one lacks.", TEXT),
    "languages": key("The languages that it can be done in. Default: any.", one_or_more(TEXT)),
    "timeout_minutes": key("The agent's time, unless the matrix sets it.", POSITIVE),
    "max_turns": key("The agent's requests to the model, unless the matrix sets them.", COUNT),
    "own_tests": key("Whether the work must have tests.", words("required", "optional")),
    "setup": key("A shell line that prepares the workspace, outside the clock.", COMMAND),
    "test": key("A shell line that runs the work's tests.", COMMAND),
    "test_timeout_minutes": key("The time for one run of the tests.", POSITIVE),
    "leave_out": key("Seed or hidden tests that never count against the work.", one_or_more(TEXT)),
    "workdir": key("The project's folder within the workspace.", TEXT),
    "env": key("Variables for the agent and the scorer.", VARIABLES),
    "pass_env": key("Variables to pass on from this machine.", one_or_more(TEXT)),
    "services": key(
        "Servers that each cell needs.", one_or_more(either(named(ONE_SERVICE), ONE_SERVICE))
    ),
    "image": key("The image for the docker sandbox.", TEXT),
    "seed": key("A repository to start from.", record(SEED, required=["repo", "commit"])),
    "base_repo": key(
        "adrianco/retort's form of `seed`.", either(TEXT, record(BASE_REPO, required=["url"]))
    ),
    "base_ref": key("The branch, tag or commit of `base_repo`.", SCALAR),
    "validation": key("adrianco/retort's; it has no effect.", {}),
}
SCHEMA = file_schema("A pytest-retort task", record(TASK))

REQUIREMENT = ("id", "requirement", "how_to_verify", "hidden_tests")
SOLUTION = ("description", "base", "fails", "edits", "remove", "languages")
EDIT = ("file", "old", "new")
