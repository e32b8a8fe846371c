"""Making a task from a commit, and proving a task with its known solutions."""
