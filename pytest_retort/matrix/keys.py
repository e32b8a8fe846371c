"""The keys of a matrix file. The readers and matrix.schema.json both come from these tables."""

from __future__ import annotations

from pytest_retort.userfiles.schema import (
    COUNT,
    POSITIVE,
    SCALAR,
    TEXT,
    VARIABLES,
    Keys,
    Schema,
    either,
    file_schema,
    key,
    named,
    one_or_more,
    record,
    words,
)

_LEVELS = one_or_more(SCALAR)
_FROM_ZERO: Schema = {"type": "number", "minimum": 0}
_SHARE: Schema = {"type": "number", "minimum": 0, "maximum": 1}
_NONE: Schema = {"enum": ["none", None]}

FACTORS: Keys = {
    "language": key("Default: the task's only language, else python.", _LEVELS),
    "framework": key("Named in the prompt.", _LEVELS),
    "agent": key("A built-in agent or a profile. Default: the one that fits the model.", _LEVELS),
    "model": key("An id or an alias.", _LEVELS),
    "effort": key("The reasoning effort; `default` sends none.", _LEVELS),
    "prompt": key("none, neutral, tdd, bdd, atdd, or a file prompts/<level>.md.", _LEVELS),
    "tooling": key("none, a built-in tool, or a name under `tooling`.", _LEVELS),
}
RUN_LIMITS: Keys = {
    "timeout_minutes": key("The agent's time for one run. Default: 30.", either(POSITIVE, _NONE)),
    "stall_minutes": key("Its time with no sign of life.", either(POSITIVE, _NONE)),
    "max_turns": key("Its requests to the model.", either(COUNT, _NONE)),
    "cost_usd": key("The cost of one run.", either(POSITIVE, _NONE)),
}
LIMITS: Keys = {
    **RUN_LIMITS,
    "total_cost_usd": key("The cost of the whole experiment.", either(_FROM_ZERO, _NONE)),
    "wait_hours": key("The wait for a quota to reset. Default: 6.", either(_FROM_ZERO, _NONE)),
}
TASK_ENTRY: Keys = {
    "source": key("A bundled name, a folder or a git source.", TEXT),
    "replicates": key("Runs of each stack on this task.", COUNT),
    **RUN_LIMITS,
}
PRICE: Keys = {
    "input": key("US dollars for a million input tokens.", _FROM_ZERO),
    "output": key("The same for output tokens.", _FROM_ZERO),
    "cached": key("The same for cache reads. Default: the input price.", _FROM_ZERO),
    "cache_write": key("The same for cache writes. Default: the input price.", _FROM_ZERO),
}
_PRICE = either(words("free"), record(PRICE, required=["input", "output"]))
PROFILE: Keys = {
    "kind": key("A built-in agent. Default: the profile's name.", TEXT),
    "model": key("Used where the stack has no model.", SCALAR),
    "base_url": key("A gateway or a local server.", TEXT),
    "env": key("Variables to set; ${NAME} is filled from this machine.", VARIABLES),
    "pass_env": key("Variables to pass on from this machine.", one_or_more(TEXT)),
    "mounts": key("Files and folders that its sandbox may read.", one_or_more(TEXT)),
    "auth": key("Whether a key or a login pays.", words("auto", "key", "login")),
    "price": key("In place of the list price.", _PRICE),
    "max_parallel": key("The most cells of this profile at once.", COUNT),
    "prepare": key("A shell line that runs when the model changes, outside the clock.", TEXT),
}
JUDGE_KINDS = ("anthropic", "openai", "claude-code", "codex")
JUDGE: Keys = {
    "model": key("Default: its profile's model.", SCALAR),
    "agent": key(
        f"A profile, or one of {', '.join(JUDGE_KINDS)}. Default: the SDK that fits.", TEXT
    ),
    "base_url": key("In place of its profile's.", TEXT),
    "timeout_minutes": key("Its time for one reply. Default: 10.", POSITIVE),
}
SANDBOX: Keys = {
    "name": key("auto, local, bubblewrap or docker.", TEXT),
    "image": key("The docker image to run.", TEXT),
    "base_image": key("The image to build ours on.", TEXT),
    "memory_mb": key("Memory for one cell.", COUNT),
    "cpus": key("Processors for one cell.", POSITIVE),
    "processes": key("Processes for one cell.", COUNT),
}
MCP_SERVER: Keys = {
    "command": key("A list, or a line that is split as a shell would.", one_or_more(SCALAR)),
    "args": key("Further words of the command.", one_or_more(SCALAR)),
    "url": key("In place of `command`.", TEXT),
    "env": key("Variables for the server.", VARIABLES),
}
TOOLING: Keys = {
    "files": key(
        "A folder to lay over the workspace, files to add to its root, or `path: source` pairs.",
        either(one_or_more(TEXT), named(TEXT)),
    ),
    "ref": key("Take `files` from this git ref of the repository that holds them.", SCALAR),
    "remove": key("Paths to remove from the workspace.", one_or_more(TEXT)),
    "mcp_servers": key("MCP servers for the agent, by name.", named(record(MCP_SERVER))),
    "setup": key("A shell line that runs in the workspace, outside the clock.", TEXT),
    "prompt": key("Added to the prompt.", TEXT),
}
EXPECT: Keys = {
    "pass_rate": key("The least share of passes. Default: 1.", _SHARE),
    "cost_usd": key("The most that a run may cost.", _FROM_ZERO),
    "duration_seconds": key("The longest that a run may take.", POSITIVE),
}
DESIGN: Keys = {
    "fraction": key("The share of the stacks to run.", _SHARE),
    "runs": key("The number of stacks to run.", COUNT),
}
_RULES = one_or_more(record({**FACTORS, "task": key("A task's name.", _LEVELS)}, others=_LEVELS))
MATRIX: Keys = {
    "name": key("The experiment's name. Default: the file's stem.", SCALAR),
    "tasks": key(
        "What the agents are asked to do.",
        one_or_more(either(TEXT, record(TASK_ENTRY, required=["source"]))),
    ),
    "replicates": key("Runs of each stack on each task. Default: 1.", COUNT),
    "factors": key("The levels of each factor, crossed.", record(FACTORS, others=_LEVELS)),
    "exclude": key("Stacks to leave out.", _RULES),
    "include": key("Further stacks.", _RULES),
    "agents": key("Profiles: levels of the factor `agent`.", named(record(PROFILE, others=True))),
    "prices": key("By model, in place of the list price.", named(_PRICE)),
    "tooling": key("Your own levels of the factor `tooling`.", named(record(TOOLING))),
    "limits": key("What stops a run, and the experiment.", record(LIMITS)),
    "retries": key(
        "Launches after a provider's passing trouble. Default: 2.",
        {"type": "integer", "minimum": 0},
    ),
    "attempts": key("2 gives a failed cell a second try. Default: 1.", {"enum": [1, 2]}),
    "judge": key("Decides the requirements that have no check.", either(TEXT, record(JUDGE))),
    "sandbox": key("Where agents and their work run.", either(TEXT, record(SANDBOX))),
    "workspace_root": key("The folder to make workspaces in.", TEXT),
    "expect": key("One deciding test case for each task and stack.", record(EXPECT)),
    "design": key("Run a balanced subset of the stacks.", record(DESIGN)),
}
SCHEMA = file_schema("A pytest-retort matrix", record(MATRIX, required=["tasks"]))
