"""The only place that runs an agent's or a solution's code: one file a sandbox."""
