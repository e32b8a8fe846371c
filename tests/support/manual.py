"""The text and the examples of the README and the pages under docs/."""

import re

from tests.support.programs import PROJECT


def text(page):
    """A page, or with `page#Heading` its section of that second-level heading."""
    path, _, heading = page.partition("#")
    whole = (PROJECT / path).read_text("utf-8")
    return whole.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else whole


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)
