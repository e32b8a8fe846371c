"""A small disk that a test can fill."""

import itertools
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        options = "size=150m,nr_inodes=2000"
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)

    def unmount(self):
        subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def out_of(self, kind):
        filler = self.folder / "filler"
        filler.mkdir()
        with suppress(OSError):
            for number in itertools.count():
                with (filler / str(number)).open("wb") as file:
                    if kind == "space":
                        os.posix_fallocate(
                            file.fileno(), 0, shutil.disk_usage(filler).free // 2 + 1
                        )
        yield
        shutil.rmtree(filler)
