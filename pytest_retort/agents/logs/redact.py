"""Keeps keys out of logs, rows and reports."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

MASK = "[redacted]"
SHORTEST = 6  # masking "1" or "true" would wreck the log and protect nothing
_ONE_WORD = re.compile("[A-Z]?[a-z]{1,11}|[A-Z]{1,12}")
_LIKE_A_PASSWORD = re.compile("PASS|PWD|SECRET|CREDENTIAL|PRIVATE|_URL", re.IGNORECASE)

Value = TypeVar("Value")


class Redactor:
    def __init__(self, secrets: Mapping[str, str] | Iterable[str]) -> None:
        self._texts: list[str] = []
        self.add(secrets)

    @property
    def secrets(self) -> list[str]:
        """In each form that is masked."""
        return self._texts

    def add(self, secrets: Mapping[str, str] | Iterable[str]) -> None:
        """Of those that come by name, an everyday word is not masked."""
        if isinstance(secrets, Mapping):
            secrets = [value for name, value in secrets.items() if not _is_word(name, value)]
        forms = {form for secret in secrets for form in _forms(secret) if len(form) >= SHORTEST}
        self._texts = sorted({*self._texts, *forms}, key=len, reverse=True)
        self._bytes = [form.encode(errors="surrogateescape") for form in self._texts]
        self.longest = max(map(len, self._bytes), default=0)

    def text(self, text: str) -> str:
        for secret in self._texts:
            text = text.replace(secret, MASK)
        return text

    def data(self, data: bytes) -> bytes:
        for secret in self._bytes:
            data = data.replace(secret, MASK.encode())
        return data

    def file(self, path: Path) -> None:
        data = path.read_bytes()
        if (clean := self.data(data)) != data:
            path.write_bytes(clean)

    def value(self, value: Value) -> Value:
        """A copy of a frozen value, such as an Attempt, with all the text in it redacted."""
        return self._copy(value) if self._texts else value

    def _copy(self, value: Any) -> Any:
        if type(value) is str:
            return self.text(value)
        if isinstance(value, tuple | list):
            return type(value)(map(self._copy, value))
        if isinstance(value, Mapping):
            return {self._copy(key): self._copy(item) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            parts = {part.name: self._copy(getattr(value, part.name)) for part in fields(value)}
            return replace(value, **parts)
        return value


def _is_word(name: str, value: str) -> bool:
    """Such as `placeholder` or `staging`. No provider's key is one, but a password may be."""
    return bool(_ONE_WORD.fullmatch(value)) and not _LIKE_A_PASSWORD.search(f"{name} {value}")


def _forms(secret: str) -> set[str]:
    """A secret as it may be printed: plainly, inside JSON, or line by line."""
    return {secret, json.dumps(secret)[1:-1], *(line.strip() for line in secret.splitlines())}
