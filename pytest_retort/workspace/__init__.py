"""The folder that an agent works in: seed, prompt, tooling and archive."""
