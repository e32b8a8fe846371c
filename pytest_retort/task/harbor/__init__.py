"""Harbor's formats: a task with a task.toml, and a registry of such tasks."""
