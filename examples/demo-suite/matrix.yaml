# The suite of `make demo`. Its models do not exist: conftest.py plays them, at made-up prices.
name: demo-suite
tasks: [./tasks]
agents:
  loop: {kind: openai, api: chat}
factors:
  agent: loop
  model: [demo-small, demo-medium, demo-large]
prices:
  demo-small: {input: 1, output: 4, cached: 0.1}
  demo-medium: {input: 2, output: 8, cached: 0.2}
  demo-large: {input: 10, output: 50, cached: 1}
