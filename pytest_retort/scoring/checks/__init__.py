"""A task's hidden checks: a child pytest outside the sandbox, which asks its parent for the box.

In the parent: `run`. In the child: `child`, `recorder`, `leftovers`,
`evidence` and `fixtures/`. Both use `wire` and `values`.
"""
