import pytest
from houseclient.view import BadCall


def names(entities):
    return [entity["name"] for entity in entities]


def test_rooms_connect_through_a_door(graph, add):
    hall, door, den = add("room", "Hall"), add("door", "Door"), add("room", "Den")
    graph.create_relationship(door, hall, "connects_to")
    graph.create_relationship(door, den, "connects_to")
    assert names(graph.get_room_connections(hall)["rooms"]) == ["Den"]
    assert names(graph.find_path(hall, den)["path"]) == ["Hall", "Door", "Den"]
    assert graph.find_path(hall, den, max_depth=1)["path"] == []


def test_a_deleted_entity_is_gone(graph, add):
    lamp = add("device", "Lamp")
    graph.update_entity(lamp, {"content": {"deleted": True}})
    assert graph.search_entities("lamp")["entities"] == []
    with pytest.raises(BadCall):
        graph.get_entity_details(lamp)
