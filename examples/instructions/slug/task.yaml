name: slug
description: Mend one function, in a project that has an instructions file.
languages: [python]
own_tests: optional
timeout_minutes: 5
prompt: |
  `python slug.py TITLE` prints a title's slug, but only for plain titles. Make it drop accents and
  punctuation too: "Crème Brûlée, anyone?" gives creme-brulee-anyone.
