"""The user's own Markdown as HTML."""

from __future__ import annotations

import base64
import mimetypes
from pathlib import Path
from urllib.parse import unquote

from pytest_retort.reports.document import Note


def note_html(note: Note) -> str:
    """Raw HTML stays text. A picture from outside the notes' folder becomes its description."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens = parser.parse(note.markdown)
    for token in (child for parent in tokens for child in parent.children or ()):
        if token.type != "image":
            continue
        if embedded := _embedded(note.folder, str(token.attrs["src"])):
            token.attrs["src"] = embedded
        else:
            token.type, token.content = "text", f"[{token.content or 'picture'}]"
    return str(parser.renderer.render(tokens, parser.options, {}))


def _embedded(folder: Path, source: str) -> str | None:
    kind, _ = mimetypes.guess_type(source)
    try:
        path = (folder / unquote(source)).resolve()
        if not (kind and kind.startswith("image/") and path.is_relative_to(folder.resolve())):
            return None
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
    except (OSError, ValueError):
        return None
