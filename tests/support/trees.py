"""Trees that break a recursive walk, and a way to meet modes as a user who is not root."""

import os
import shutil
from contextlib import contextmanager

from pytest_retort.trees import remove

# Root, less its right to ignore modes. It can still read the Python under its own home.
AS_PLAIN_USER = (
    [shutil.which("setpriv") or "setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    if os.getuid() == 0
    else []
)


@contextmanager
def nest(root, name, levels=1100):
    """Removed afterwards, since pytest's own clean-up could not."""
    here = os.open(root, os.O_RDONLY)
    for _ in range(levels):
        os.mkdir(name, dir_fd=here)
        here, above = os.open(name, os.O_RDONLY, dir_fd=here), here
        os.close(above)
    os.close(os.open("bottom", os.O_CREAT | os.O_WRONLY, dir_fd=here))
    os.close(here)
    try:
        yield
    finally:
        remove(root / name)
