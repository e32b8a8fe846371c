name: cli-data-pipeline
description: A command-line tool that filters, sorts and aggregates CSV.
timeout_minutes: 15
prompt: |
  Build a command-line tool that transforms CSV: UTF-8, with a header row, and with quoted fields
  that may hold commas, quotes and line breaks.

      sh run.sh filter --where CONDITION [--output OUT] [FILE]
      sh run.sh sort --by COLUMN [--desc] [--output OUT] [FILE]
      sh run.sh aggregate --group-by COLUMN --op sum|mean|count [--column COLUMN] [--output OUT] [FILE]

  It reads FILE, or standard input if there is none. It writes CSV with a header row to OUT, or to
  standard output if there is none, and prints nothing else on standard output.

  - `filter` keeps the header and the rows that meet the condition, unchanged and in order. A
    condition is a column, one of `=`, `!=`, `>`, `>=`, `<` and `<=`, and a value: `age>30`,
    `city=New York`. Two numbers compare as numbers, anything else as text.
  - `filter` streams, so that it can handle input larger than memory: it writes rows while its input
    is still arriving, and holds back no more than a megabyte.
  - `sort` writes the header and the rows in ascending order, or descending with `--desc`. A column
    that holds only numbers is sorted by value, any other as text.
  - `aggregate` writes one row for each group, in any order. Its header is the name of the
    `--group-by` column and the name of the operation, such as `city,mean`. `sum` and `mean` are over
    `--column`, and right to at least two decimals; `count` counts rows and needs no column.
  - A row with more or fewer fields than the header is malformed. Every command skips such rows,
    still succeeds, and prints `skipped N malformed rows` on standard error.
  - Exit with 0 on success. On any error (wrong usage, a file that cannot be read, an unknown column,
    a condition with no operator) print a message on standard error, not a stack trace, and exit with 1.
  - `sh run.sh --help` prints, on standard output, a usage text that names the three commands.
  - Write a `README.md` with an example of each command.
  - Write at least 3 tests.

  ## How it is started

  {{launch_contract}}
