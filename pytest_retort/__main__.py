from pytest_retort.cli.main import main

raise SystemExit(main())
