"""The key `network`, which a task and a matrix share."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pytest_retort.errors import BadInput, Place
from pytest_retort.userfiles.document import read_yaml
from pytest_retort.userfiles.names import quote
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.schema import Many, Section, key, one_of, read_by
from pytest_retort.values.network import MODES, Host, Mode, Network, parse_host


def read_host(node: Node) -> Host:
    try:
        return parse_host(node.text())
    except ValueError as error:
        raise node.error(
            f"{quote(node.text())} cannot be allowed: {error}.",
            'Write example.org, example.org:8443 or "*.example.org".',
        ) from None


def network_option(name: str, text: str) -> Network:
    """As a command line gives it: a mode, or the mapping."""
    option = Path(name)
    try:
        return NetworkKeys.model_validate(replace(read_yaml(option, text), name="It")).value()
    except BadInput as error:
        raise BadInput(error.problem, cure=error.cure, place=Place(option)) from None


class NetworkKeys(Section):
    short_form = "mode"
    mode: Annotated[Mode, one_of(*MODES)] = key(
        "open; packages: the model and your package indexes; or sealed: the model alone.", ...
    )
    allow: Many[Annotated[Host, read_by(read_host)]] = key(
        'Further hosts for the agent: host, host:port or "*.domain".', ()
    )

    def value(self) -> Network:
        if self.mode == "open" and self.allow:
            raise self.at("allow").error(
                "`allow` has no effect on an open network.",
                "Use the mode packages or sealed, or remove `allow`.",
            )
        return Network(mode=self.mode, allow=tuple(sorted(set(self.allow))))
