"""Runs the `retort` command in this process."""

import contextlib
import io
import json
from dataclasses import dataclass

from pytest_retort.cli.main import main


@dataclass
class Printed:
    code: int
    out: str
    err: str

    @property
    def words(self):
        """The output with no regard to wrapping and alignment."""
        return " ".join(self.out.split())

    @property
    def json(self):
        return json.loads(self.out)


def retort(*arguments, code=0):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            returned = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            returned = stop.code
    assert returned == code, err.getvalue()
    return Printed(returned, out.getvalue(), err.getvalue())
