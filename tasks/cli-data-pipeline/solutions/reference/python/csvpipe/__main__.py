import sys

from csvpipe.cli import main

sys.exit(main(sys.argv[1:]))
