"""The chart library's JavaScript, from the package vl-convert."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from pytest_retort.task.git_store import cache_root

NOTICE = (
    "/* Vega, Vega-Lite and Vega-Embed. Copyright (c) University of Washington Interactive Data "
    "Lab. BSD 3-Clause License. */\n"
)


@cache
def vega_script() -> str:
    """Bundling it takes two seconds, so it is kept in the cache."""
    kept = cache_root() / "reports" / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script = NOTICE + vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_text(script, encoding="utf-8")
        draft.replace(kept)
    return script
