reference:
  description: The standard library's csv and argparse, with a generator for each command.

slurps:
  description: Right answers, but it reads three megabytes at a time.
  base: reference
  fails: [R7]
  edits:
    - file: csvpipe/table.py
      old: "csv.reader(lines)"
      new: "csv.reader(line for some in iter(lambda: lines.readlines(3 << 20), []) for line in some)"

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

loose:
  description: >-
    Knows no text order, sorts the numbers of a mixed column by value, keeps six digits, ignores OUT,
    and prints errors on standard output.
  base: reference
  fails: [R2, R3, R4, R5, R8, own-tests]
  edits:
    - file: csvpipe/commands.py
      old: "return OPERATORS[sign](field, value)"
      new: 'return "=" in sign and OPERATORS[sign](field, value)'
    - file: csvpipe/commands.py
      old: "key=number if numeric else text"
      new: "key=lambda row: number(row) or 0"
    - {file: csvpipe/commands.py, old: "{figure:f}", new: "{float(figure):g}"}
    - {file: csvpipe/cli.py, old: "_open(options.output, ", new: "_open(None, "}
    - {file: csvpipe/cli.py, old: '{error}", file=sys.stderr', new: '{error}"'}

shouts:
  description: Writes all in capitals, and exits with 1 when it has sorted.
  base: reference
  fails: [R1, R2, R3, R4, R5, R6, R8, own-tests]
  edits:
    - {file: csvpipe/cli.py, old: ".writerows(rows)", new: ".writerows(map(str.upper, row) for row in rows)"}
    - {file: csvpipe/cli.py, old: "return 0", new: 'return int("sort" in arguments)'}
