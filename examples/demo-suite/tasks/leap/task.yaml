description: Tell a leap year.
languages: [python]
own_tests: optional
prompt: |
  Mend `leap(year)` in tools.py.
  It returns whether a year is a leap year in the Gregorian calendar.
