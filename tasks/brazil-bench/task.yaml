name: brazil-bench
description: An MCP server over overlapping files of Brazilian football, with tests in BDD style.
timeout_minutes: 150
seed:
  repo: https://github.com/brazil-bench/benchmark-template
  commit: 7ed45be7e7e7d517324e931bdddb2c58ed1381b6
  paths: [data/kaggle]
prompt_vars:
  testing: >-
    Write at least 3 automated tests, in the style of behaviour-driven development: scenarios that
    read as Given, When, Then.
prompt: |
  Build an MCP server that answers questions about Brazilian football.

  ## The data

  The server reads six CSV files from the folder named by the environment variable `DATA_DIR`.
  A copy is in `data/kaggle/`. It will also be started on files with the same names, columns and
  club spellings but other scores and players, so compute every answer from the files in `DATA_DIR`.
  Two servers may run at once, each with its own `DATA_DIR`.

  | File | Holds |
  |---|---|
  | `Brasileirao_Matches.csv` | Série A, 2012 to 2022 |
  | `novo_campeonato_brasileiro.csv` | Série A, 2003 to 2019 |
  | `Brazilian_Cup_Matches.csv` | Copa do Brasil, 2012 to 2021 |
  | `Libertadores_Matches.csv` | Copa Libertadores, 2013 to 2022 |
  | `BR-Football-Dataset.csv` | Série A, B and C and the Copa do Brasil, 2014 to 2023 |
  | `fifa_data.csv` | players |

  The files come from different sources. They overlap, and differ in how they write names and dates.

  - Use all six files. Each real match counts once, in every tool. Where files contradict each
    other, trust whichever you like.
  - A match that has no score in any file is left out.
  - A club may be asked for by any spelling in the match files. Return it under one of those
    spellings that tells it from other clubs. Different clubs can share a name: a bare Flamengo,
    Botafogo or Santos is the Série A club.

  ## The tools

  Each tool returns one JSON object, as the text of its first content block. You may add tools and
  keys. Arguments with a star are required. Those that are given all apply.

  | Tool | Arguments | Result |
  |---|---|---|
  | `search_matches` | `team`, `opponent`, `venue`, `competition`, `season`, `date_from`, `date_to`, `limit` | `total` (before the limit) and `matches`, a list of Match |
  | `team_record` | `team`*, `venue`, `competition`, `season` | a Record |
  | `head_to_head` | `team`*, `opponent`*, `competition`, `season` | a Record, from `team`'s side |
  | `standings` | `season`* | `table`: the Série A table, best first; each row is a Record with `team` and `points` |
  | `competition_stats` | `competition`*, `season` | `matches`, `goals`, `avg_goals` (a match, to at least two decimals), `home_wins`, `draws`, `away_wins` |
  | `biggest_wins` | `competition`, `season`, `limit` | `matches`: a list of Match, won at home or away, the widest margin first |
  | `search_players` | `name`, `nationality`, `club`, `limit` | `total` (before the limit) and `players`, the highest `overall` first; each has `name`, `nationality`, `club`, `position` and `overall` |

  - A Record has `matches`, `wins`, `draws`, `losses`, `goals_for` and `goals_against`.
  - A Match has `date`, `competition`, `season`, `home_team`, `away_team`, `home_goals` and
    `away_goals`. Counts, goals, seasons and ratings are JSON numbers.
  - `competition` is `serie-a`, `serie-b`, `serie-c`, `copa-do-brasil` or `libertadores`, in
    arguments and in results. Without it, all count.
  - `venue` is `home`, `away` or `all` (the default), from `team`'s side.
  - Dates are YYYY-MM-DD, and a range includes both ends.
  - `season` is an integer that names the edition, which is not always the calendar year of a match.
  - `limit` is the most entries to list. Honour any limit up to 100.
  - A win is worth 3 points and a draw 1. No points are deducted. Order clubs that are level on
    points as you like.
  - A player's `name` matches on any part, in upper or lower case. `nationality` and `club` are
    given as `fifa_data.csv` writes them.
  - When nothing matches, return zeros or an empty list.
  - A bad argument, such as a required one that is missing, an unknown competition or a season that
    is no number, gives an error, and the server lives on.

  ## Tests

  {{testing}}

  ## How it is started

  {{launch_contract}}

  {{mcp_contract}}
