"""Statistics: numbers in, numbers out, with no store and no wording."""

import os

# The matrices are small, and on a busy machine OpenBLAS's threads spin while they wait for each
# other, which makes a fit a hundred times slower. It reads this when numpy is first imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
