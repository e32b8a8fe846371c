name: brazil-bench-neutral
description: The server of brazil-bench, with no word on how to test it.
extends: brazil-bench
prompt_vars:
  testing: Write at least 3 automated tests.
