description: Give the initials of a name.
languages: [python]
own_tests: optional
prompt: |
  Mend `initials(name)` in tools.py.
  It returns the first letter of each part of a name, in capitals. A hyphen parts a name too.
