name: greet
prompt: Write hello into the file greeting.
languages: [python]
own_tests: optional
env: {STAGE: 1}
