"""Makes Python load some files as if they were empty. A `.pth` file imports it at start-up."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from os.path import realpath
from pathlib import Path
from types import CodeType

SETTINGS = json.loads(Path(__file__).with_suffix(".json").read_text())
FILES = set(SETTINGS["files"])


class Emptier(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(SETTINGS["source"], self.path, "exec")

    @classmethod
    def find_spec(cls, name: str, *where: object) -> ModuleSpec | None:
        specs = (each.find_spec(name, *where) for each in sys.meta_path if each is not cls)  # type: ignore[arg-type]
        spec = next(filter(None, specs), None)
        if spec and spec.origin and realpath(spec.origin) in FILES:
            spec.loader = cls(name, spec.origin)
        return spec


sys.meta_path.insert(0, Emptier)
if realpath(sys.argv[0]) in FILES:  # no finder is asked for a script
    os._exit(97)
