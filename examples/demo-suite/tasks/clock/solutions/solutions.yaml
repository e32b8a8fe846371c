reference:
  edits:
    - file: tools.py
      old: return str(seconds)
      new: |-
        return f"{seconds // 60}:{seconds % 60:02}"
hasty:
  edits:
    - file: tools.py
      old: return str(seconds)
      new: |-
        return f"{seconds // 60}:{seconds % 60}"
  fails: [test_clock.py::test_clock]
