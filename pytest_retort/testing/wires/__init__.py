"""The providers' APIs. Each module here with a `WIRE` is served."""

from __future__ import annotations

import importlib
import pkgutil

from pytest_retort.testing.wires.protocol import Wire


def all_wires() -> list[Wire]:
    names = [module.name for module in pkgutil.iter_modules(__path__, f"{__name__}.")]
    modules = map(importlib.import_module, names)
    return [module.WIRE for module in modules if hasattr(module, "WIRE")]
