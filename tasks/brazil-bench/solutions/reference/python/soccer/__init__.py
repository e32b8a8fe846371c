"""An MCP server for questions about Brazilian football."""
