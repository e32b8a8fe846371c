"""The containers, images and volumes of an engine that carry our label."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pytest_retort.sandboxes.containers.engine import (
    KEPT_LABEL,
    MADE_LABEL,
    RUN_LABEL,
    Engine,
    engine_errors,
)
from pytest_retort.sandboxes.containers.images import REPOSITORY
from pytest_retort.sandboxes.containers.volumes import READY

OURS = {"label": MADE_LABEL}


@dataclass(frozen=True, kw_only=True)
class Labelled:
    kind: Literal["container", "image", "volume"]
    name: str
    remove: Callable[[], None]
    size: int | None = None
    is_running: bool = False
    kept_for: str | None = None  # the run whose work this container may hold
    users: frozenset[str] = frozenset()  # the containers that need it, ours or not


def labelled(engine: Engine) -> list[Labelled]:
    """Containers first, so that they can be removed in this order."""
    with engine_errors("list what it holds"):
        return list(_labelled(engine))


def _labelled(engine: Engine) -> Iterator[Labelled]:
    users: dict[str, set[str]] = {}
    for container in engine.api.containers(all=True, size=True):
        name, labels = container["Id"][:12], container["Labels"] or {}
        for used in (container["ImageID"], *(m.get("Name") for m in container["Mounts"] or ())):
            users.setdefault(used, set()).add(name)
        # A container inherits the labels of its image, so the value counts.
        if labels.get(MADE_LABEL) == "container":
            yield Labelled(
                kind="container",
                name=name,
                remove=partial(engine.remove_container, name),
                size=container.get("SizeRw", 0),
                is_running=container["State"] not in ("created", "exited", "dead"),
                kept_for=labels.get(RUN_LABEL) if KEPT_LABEL in labels else None,
            )
    for image in engine.api.images(filters=OURS):
        tags = image["RepoTags"] or []
        # An image that someone has built on ours, or tagged anew, is theirs.
        if tags and all(tag.startswith(f"{REPOSITORY}:") for tag in tags):
            for tag in tags:
                yield Labelled(
                    kind="image",
                    name=tag,
                    remove=partial(_remove, tag, engine.api.remove_image),
                    size=image["Size"],
                    users=frozenset(users.get(image["Id"], ())),
                )
    names = {volume["Name"] for volume in engine.api.volumes(OURS)["Volumes"] or ()}
    for name in sorted({name.removesuffix(READY) for name in names}):
        yield Labelled(
            kind="volume",
            name=name,
            remove=partial(_remove_volume, engine, name),
            users=frozenset(users.get(name, ())),
        )


def _remove_volume(engine: Engine, name: str) -> None:
    for each in (name, name + READY):
        _remove(each, engine.api.remove_volume)


def _remove(name: str, remove: Callable[[str], object]) -> None:
    from docker.errors import NotFound

    with engine_errors(f"remove {name}"), suppress(NotFound):
        remove(name)
