"""The `retort` command: one file a subcommand."""
