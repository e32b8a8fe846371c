"""Levels of the factor `tooling`: one file a tool."""
