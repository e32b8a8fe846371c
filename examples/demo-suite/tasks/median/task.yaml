description: Find the middle of a list.
languages: [python]
own_tests: optional
prompt: |
  Mend `median(numbers)` in tools.py.
  It returns the middle one of unsorted numbers, or the mean of the middle two.
