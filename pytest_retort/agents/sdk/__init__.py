"""Our own agent: one small tool loop over the anthropic and openai SDKs."""
