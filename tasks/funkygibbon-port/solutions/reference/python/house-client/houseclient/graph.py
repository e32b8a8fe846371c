"""The tools. Each public method of `Graph` is one, and its docstring the description."""

import uuid
from collections.abc import Iterator
from typing import Any

from .store import Store
from .versions import Entity, Versions
from .view import BadCall, View

Answer = dict[str, Any]
CONNECTS = ("connects_to", "connects")  # older data uses the second


class Graph:
    def __init__(self, store: Store, versions: Versions) -> None:
        self._store = store
        self._versions = versions

    def search_entities(
        self, query: str, entity_types: list[str] | None = None, limit: int = 20
    ) -> Answer:
        """Find entities by text in their name or content."""
        found = [
            entity
            for entity in self._view().entities.values()
            if (not entity_types or entity["entity_type"] in entity_types)
            and any(query.casefold() in text for text in _texts(entity))
        ]
        return {"entities": found[:limit]}

    def get_entity_details(self, entity_id: str) -> Answer:
        """An entity and its relationships."""
        view = self._view()
        links = [
            link
            for link in view.relationships
            if entity_id in (link["from_entity_id"], link["to_entity_id"])
        ]
        return {"entity": view.get(entity_id), "relationships": links}

    def create_entity(self, entity_type: str, name: str, content: dict[str, Any]) -> Answer:
        """Add an entity."""
        fields = {"id": str(uuid.uuid4()), "entity_type": entity_type, "source_type": "manual"}
        return self._save("create", {**fields, "name": name, "content": content}, parents=[])

    def update_entity(self, entity_id: str, changes: dict[str, Any]) -> Answer:
        """Change `name`, or merge keys into `content`. A content of `deleted: true` deletes."""
        held = self._view().get(entity_id)
        name, content = changes.get("name", held["name"]), changes.get("content", {})
        if not isinstance(name, str) or not isinstance(content, dict):
            raise BadCall("In changes, name is text and content is an object.")
        entity = {**held, "name": name, "content": held["content"] | content}
        kind = "delete" if content.get("deleted") else "update"
        return self._save(kind, entity, parents=[held["version"]])

    def create_relationship(
        self,
        from_entity_id: str,
        to_entity_id: str,
        relationship_type: str,
        properties: dict[str, Any] | None = None,
    ) -> Answer:
        """Relate one entity to another."""
        view = self._view()
        link = {
            "id": str(uuid.uuid4()),
            "from_entity_id": from_entity_id,
            "from_entity_version": view.get(from_entity_id)["version"],
            "to_entity_id": to_entity_id,
            "to_entity_version": view.get(to_entity_id)["version"],
            "relationship_type": relationship_type,
            "properties": properties or {},
        }
        self._store.edit({"change_type": "create", "entity": None, "relationships": [link]})
        return {"relationship": link}

    def get_devices_in_room(self, room_id: str) -> Answer:
        """The devices located in a room."""
        return {"devices": _only("device", self._view().sources(room_id, "located_in"))}

    def find_device_controls(self, device_id: str) -> Answer:
        """What a device controls."""
        return {"controls": self._view().targets(device_id, "controls")}

    def get_room_connections(self, room_id: str) -> Answer:
        """The rooms next to a room, directly or through a door or window."""
        view = self._view()
        near = view.neighbours(room_id, *CONNECTS)
        for opening in _only("door", near) + _only("window", near):
            near += view.neighbours(opening["id"], *CONNECTS)
        return {"rooms": [room for room in _only("room", near) if room["id"] != room_id]}

    def find_path(self, from_entity_id: str, to_entity_id: str, max_depth: int = 10) -> Answer:
        """A shortest chain of related entities; empty if there is none."""
        return {"path": self._view().shortest_path(from_entity_id, to_entity_id, max_depth)}

    def find_similar_entities(
        self, entity_id: str, threshold: float = 0.3, limit: int = 10
    ) -> Answer:
        """Entities of the same type, by the share of words that they have in common."""
        view = self._view()
        entity = view.get(entity_id)
        scored = [
            {"similarity": _similarity(entity, other), "entity": other}
            for other in _only(entity["entity_type"], list(view.entities.values()))
            if other is not entity
        ]
        scored.sort(key=lambda each: each["similarity"], reverse=True)
        return {"similar": [each for each in scored if each["similarity"] >= threshold][:limit]}

    def get_procedures_for_device(self, device_id: str) -> Answer:
        """The procedures for a device."""
        related = self._view().neighbours(device_id, "procedure_for", "documented_by")
        return {"procedures": _only("procedure", related)}

    def get_automations_in_room(self, room_id: str) -> Answer:
        """The automations of a room and of the devices in it."""
        view = self._view()
        found = view.sources(room_id, "automates")
        for device in _only("device", view.sources(room_id, "located_in")):
            found += view.sources(device["id"], "automates")
        return {"automations": _only("automation", found)}

    def _view(self) -> View:
        return View(*self._store.contents())

    def _save(self, kind: str, fields: Entity, parents: list[str]) -> Answer:
        stamp = {"version": self._versions.next(), "user_id": self._versions.user}
        entity = {**fields, **stamp, "parent_versions": parents}
        self._store.edit({"change_type": kind, "entity": entity, "relationships": []})
        return {"entity": entity}


def _only(entity_type: str, entities: list[Entity]) -> list[Entity]:
    """Those of one type, each once."""
    by_id = {entity["id"]: entity for entity in entities if entity["entity_type"] == entity_type}
    return list(by_id.values())


def _texts(entity: Entity) -> Iterator[str]:
    pending = [entity["name"], entity["content"]]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        else:
            yield str(value).casefold()


def _similarity(one: Entity, other: Entity) -> float:
    ours, theirs = (set(" ".join(_texts(entity)).split()) for entity in (one, other))
    return len(ours & theirs) / len(ours | theirs) if ours else 0
