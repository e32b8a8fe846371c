reference:
  edits:
    - file: tools.py
      old: return items
      new: |-
        return list(dict.fromkeys(items))
hasty:
  edits:
    - file: tools.py
      old: return items
      new: |-
        return sorted(set(items))
  fails: [test_unique.py::test_unique]
