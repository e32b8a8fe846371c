description: Split a list into parts.
languages: [python]
own_tests: optional
prompt: |
  Mend `chunks(items, size)` in tools.py.
  It returns a list of lists of that size. The last may be shorter.
