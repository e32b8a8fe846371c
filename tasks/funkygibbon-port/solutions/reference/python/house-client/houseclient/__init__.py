"""A FunkyGibbon client: a synced local copy of a house's graph, served over MCP."""
