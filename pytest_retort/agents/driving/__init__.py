"""Starting an agent with its settings and login, and holding it to its limits."""
