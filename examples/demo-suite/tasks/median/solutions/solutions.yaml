reference:
  edits:
    - file: tools.py
      old: return numbers[0]
      new: |-
        ordered = sorted(numbers)
            return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
hasty:
  edits:
    - file: tools.py
      old: return numbers[0]
      new: |-
        return sorted(numbers)[len(numbers) // 2]
  fails: [test_median.py::test_median]
