reference:
  edits:
    - file: tools.py
      old: return False
      new: |-
        return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
hasty:
  edits:
    - file: tools.py
      old: return False
      new: |-
        return year % 4 == 0
  fails: [test_leap.py::test_leap]
