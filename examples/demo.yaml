# Two tasks, each with right and wrong solutions that come with it. No model is called.
name: demo
tasks: [rest-api-crud, py-catalog-reservations]
agents:
  flask: {kind: reference, solution: flask}
  always-500: {kind: reference, solution: always-500}
  in-memory: {kind: reference, solution: in-memory}
  lowest-id-first: {kind: reference, solution: lowest-id-first}
  weakens-seed-tests: {kind: reference, solution: weakens-seed-tests}
factors:
  agent: [reference, flask, always-500, in-memory, lowest-id-first, weakens-seed-tests]
exclude:
  - {task: py-catalog-reservations, agent: [flask, always-500, in-memory]}
  - {task: rest-api-crud, agent: [lowest-id-first, weakens-seed-tests]}
