# Two models at five efforts in two languages, on an easy task and a hard one: 60 cells.
# The published run of this experiment took 13 hours and cost $387.
name: exp55
tasks:
  - rest-api-crud
  - {source: brazil-bench, replicates: 1, timeout_minutes: 150}
replicates: 2
factors:
  language: [python, go]
  model: [claude-opus-5, gpt-5.6-terra]
  effort: [low, medium, high, xhigh, max]
  prompt: neutral
limits:
  timeout_minutes: 60
  max_turns: none
  total_cost_usd: 500
