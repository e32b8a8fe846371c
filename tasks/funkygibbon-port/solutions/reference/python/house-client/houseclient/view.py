"""The living part of the graph at one moment."""

from collections import deque

from .store import Relationship
from .versions import Entity


class BadCall(Exception):
    """The caller's mistake, with what to do about it."""


class View:
    def __init__(self, entities: list[Entity], relationships: list[Relationship]) -> None:
        living = [entity for entity in entities if not entity["content"].get("deleted")]
        self.entities = {entity["id"]: entity for entity in living}
        self.relationships = [
            link
            for link in relationships
            if link["from_entity_id"] in self.entities and link["to_entity_id"] in self.entities
        ]

    def get(self, entity_id: str) -> Entity:
        if entity_id not in self.entities:
            raise BadCall(f"There is no entity {entity_id!r}. search_entities finds ids.")
        return self.entities[entity_id]

    def targets(self, entity_id: str, *kinds: str) -> list[Entity]:
        """Where the entity's relationships lead: those of these kinds, or all."""
        return self._follow("from_entity_id", entity_id, "to_entity_id", kinds)

    def sources(self, entity_id: str, *kinds: str) -> list[Entity]:
        return self._follow("to_entity_id", entity_id, "from_entity_id", kinds)

    def neighbours(self, entity_id: str, *kinds: str) -> list[Entity]:
        return self.targets(entity_id, *kinds) + self.sources(entity_id, *kinds)

    def shortest_path(self, start: str, end: str, max_depth: int) -> list[Entity]:
        goal = self.get(end)
        paths, seen = deque([[self.get(start)]]), {start}
        while paths:
            path = paths.popleft()
            if path[-1] is goal:
                return path
            if len(path) > max_depth:
                continue
            for entity in self.neighbours(path[-1]["id"]):
                if entity["id"] not in seen:
                    seen.add(entity["id"])
                    paths.append([*path, entity])
        return []

    def _follow(self, near: str, entity_id: str, far: str, kinds: tuple[str, ...]) -> list[Entity]:
        self.get(entity_id)
        return [
            self.entities[link[far]]
            for link in self.relationships
            if link[near] == entity_id and (not kinds or link["relationship_type"] in kinds)
        ]
