description: Write seconds as minutes and seconds.
languages: [python]
own_tests: optional
prompt: |
  Mend `clock(seconds)` in tools.py.
  It returns a time as m:ss, such as 2:05.
