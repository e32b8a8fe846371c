description: Drop repeats, and keep the order.
languages: [python]
own_tests: optional
prompt: |
  Mend `unique(items)` in tools.py.
  It returns a list without repeats, in the order of first appearance.
