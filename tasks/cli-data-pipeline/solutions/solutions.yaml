reference:
  description: The standard library's csv and argparse, with a generator for each command.

slurps:
  description: Right answers, but it reads its whole input first.
  base: reference
  fails: [R7]
  edits:
    - {file: csvpipe/table.py, old: "csv.reader(lines)", new: "csv.reader(list(lines))"}

textual:
  description: Compares and sorts numbers as text, rounds means down, and joins fields unquoted.
  base: reference
  fails: [R2, R3, R4, R5, own-tests]
  edits:
    - {file: csvpipe/commands.py, old: "if None not in numbers:", new: "if not numbers:"}
    - {file: csvpipe/commands.py, old: "key=number if numeric else text", new: "key=text"}
    - {file: csvpipe/commands.py, old: "total / counts[group]", new: "total // counts[group]"}
    - file: csvpipe/cli.py
      old: 'csv.writer(target, lineterminator="\n").writerows(rows)'
      new: 'target.writelines(",".join(row) + "\n" for row in rows)'

unfinished:
  description: Ignores FILE, skips rows in silence, exits with 2, and has no help, README or tests.
  base: reference
  fails: [R1, R6, R8, R9, R10, R11, own-tests]
  remove: [README.md, tests/test_cli.py]
  edits:
    - {file: csvpipe/cli.py, old: "_open(options.file, ", new: "_open(None, "}
    - {file: csvpipe/cli.py, old: "if table.skipped:", new: "if table.skipped < 0:"}
    - {file: csvpipe/cli.py, old: "return 1", new: "return 2"}
    - {file: csvpipe/cli.py, old: 'prog="csvpipe"', new: 'prog="csvpipe", add_help=False'}
