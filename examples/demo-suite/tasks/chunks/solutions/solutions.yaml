reference:
  edits:
    - file: tools.py
      old: return [items]
      new: |-
        return [items[at : at + size] for at in range(0, len(items), size)]
hasty:
  edits:
    - file: tools.py
      old: return [items]
      new: |-
        return [items[at : at + size] for at in range(0, len(items) - size + 1, size)]
  fails: [test_chunks.py::test_chunks]
