# Do our instructions, or our MCP server, make the agent better or cheaper?
tasks: [./slug]
replicates: 5
factors:
  model: claude-haiku-4-5
  tooling: [none, no-instructions, proposed]  # `none` leaves the seed's own files as they are
tooling:
  no-instructions: {remove: [CLAUDE.md, AGENTS.md]}
  proposed:
    files: {CLAUDE.md: proposed/rules.md, AGENTS.md: proposed/rules.md}
    mcp_servers: {glossary: {command: python ./proposed/glossary.py}}
