reference:
  edits:
    - file: tools.py
      old: return name[0]
      new: |-
        return "".join(part[0].upper() for part in name.replace("-", " ").split())
hasty:
  edits:
    - file: tools.py
      old: return name[0]
      new: |-
        return "".join(part[0].upper() for part in name.split())
  fails: [test_initials.py::test_initials]
