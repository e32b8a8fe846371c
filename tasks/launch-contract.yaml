# How the checks start a solution. A task's prompt takes a paragraph in by name: {{launch_contract}}.

launch_contract: |-
  Put a script `run.sh` in the project's root: `sh run.sh ARGS`, run from the root, must start your
  program in the foreground with those arguments. If anything has to be installed or compiled, do
  that in a script `build.sh` beside it, not in `run.sh`; `sh build.sh` is run once, first.

http_contract: |-
  The server listens on `127.0.0.1`, on the port given by the environment variable `PORT`, and
  answers within 60 seconds of its start. It is stopped by SIGTERM to its process group. Whatever it
  stores goes in the folder given by `DATA_DIR`, which is empty at first and survives a restart.

mcp_contract: |-
  The server speaks MCP over standard input and output: JSON-RPC, one message a line, opening with
  the `initialize` handshake. It logs only to standard error. It answers within 60 seconds of its
  start, and is stopped by SIGTERM to its process group.
