tasks: [./greet]
sandbox: local
agents:
  mine: {kind: command, command: ./agent.sh, env: {TONE: warm}}
factors: {agent: mine, model: small, prompt: TDD, mood: [good, wrong, stopped, later]}
limits: {timeout_minutes: 5, cost_usd: $3}
