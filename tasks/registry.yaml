# The bundled tasks. Each is the folder of that name beside this file.
# `replaces` lists the sources under which adrianco/retort's files name the same task.
tasks:
  - name: rest-api-crud
    description: A small HTTP service for books, stored in SQLite. Any language.
  - name: py-catalog-reservations
    description: Add reservations to a working library catalog, and keep its tests passing. Python.
  - name: cli-data-pipeline
    description: A command that filters, sorts and aggregates CSV as a stream. Any language.
  - name: react-dashboard
    description: A page of metrics with a filter, checked in a browser. TypeScript.
  - name: brazil-bench
    description: An MCP server over overlapping files of Brazilian football, with BDD tests. Any language.
    replaces: ["github://brazil-bench/benchmark-template"]
  - name: brazil-bench-neutral
    description: The same server, with no word on how to test it. Any language.
    replaces: ["github://adrianco/brazil-bench-neutral"]
  - name: funkygibbon-port
    description: Add a syncing MCP client to a large existing repository. Any language.
