import json
from itertools import pairwise

import pytest
from house.client import keys_in
from house.graph import edited, id_of, new_entity, new_relationship

pytestmark = pytest.mark.no_leftovers

TOOLS = {
    "search_entities",
    "get_entity_details",
    "create_entity",
    "update_entity",
    "create_relationship",
    "get_devices_in_room",
    "find_device_controls",
    "get_room_connections",
    "find_path",
    "find_similar_entities",
    "get_procedures_for_device",
    "get_automations_in_room",
}
# A tool, its argument, the entity asked about, and the entities to find.
ABOUT_ONE_ENTITY = [
    ("get_devices_in_room", "room_id", "kitchen", {"kettle", "boiler"}),
    ("get_devices_in_room", "room_id", "pantry", set()),
    ("find_device_controls", "device_id", "thermostat", {"boiler"}),
    ("get_room_connections", "room_id", "kitchen", {"hall", "pantry"}),
    ("get_room_connections", "room_id", "hall", {"kitchen", "study"}),
    ("get_room_connections", "room_id", "porch", {"pantry"}),
    ("get_room_connections", "room_id", "shed", set()),
    ("get_procedures_for_device", "device_id", "kettle", {"descale", "rinse"}),
    ("get_automations_in_room", "room_id", "study", {"dusk", "quiet"}),
    ("get_entity_details", "entity_id", "boiler", {"kitchen", "thermostat", "bleed"}),
]
JUDGED_ELSEWHERE = {"toaster"}  # a tombstone


def not_refusing(client, key):
    """The tools that answer about this entity as if it were there."""
    entity = id_of(key)
    calls = {tool: {argument: entity} for tool, argument, _, _ in ABOUT_ONE_ENTITY}
    calls["update_entity"] = {"entity_id": entity, "changes": {"name": "X"}}
    calls["find_similar_entities"] = {"entity_id": entity}
    calls["find_path"] = {"from_entity_id": entity, "to_entity_id": id_of("kitchen")}
    return [tool for tool, arguments in calls.items() if not client.refuses(tool, **arguments)]


def on_path(client, start, end, **options):
    """The entities between the two ends. No path may be an error or an empty answer."""
    ends = {"from_entity_id": id_of(start), "to_entity_id": id_of(end)}
    return keys_in(client.mcp.call_raw("find_path", ends | options).text) - {start, end}


@pytest.mark.requirement("R7")
def test_offers_the_twelve_tools(reader):
    assert not TOOLS - set(reader.mcp.tools()), "all twelve tools"


@pytest.mark.requirement("R7")
def test_refuses_an_unknown_entity_and_lives_on(client):
    assert not (tools := not_refusing(client, "nothing")), f"an error from {tools}"
    assert client.knows(id_of("hub"), named="Hub")


@pytest.mark.requirement("R7")
def test_logs_only_to_standard_error(client):
    client.let_sync(2)
    assert not client.mcp.stray_line, "only JSON-RPC on standard output"


@pytest.mark.requirement("R7")
def test_writes_take_effect(client):
    mower, shed = client.create("device", "Mower", {"colour": "crimson"}), id_of("shed")
    link = {"from_entity_id": mower, "to_entity_id": shed, "relationship_type": "located_in"}
    client.mcp.call("create_relationship", **link)
    client.update(mower, name="Scythe", content={"edge": "peened"})
    details = json.dumps(client.mcp.call("get_entity_details", entity_id=mower))
    assert all(word in details for word in ("Scythe", "crimson", "peened")), "merged content"
    assert mower in json.dumps(client.mcp.call("get_devices_in_room", room_id=shed))


@pytest.mark.requirement("R10")
@pytest.mark.parametrize(
    ("tool", "argument", "key", "expected"),
    ABOUT_ONE_ENTITY,
    ids=[f"{tool}-{key}" for tool, _, key, _ in ABOUT_ONE_ENTITY],
)
def test_questions_about_one_entity(reader, tool, argument, key, expected):
    allowed = {key, "door", "window"} if tool == "get_room_connections" else {key}
    assert reader.found(tool, **{argument: id_of(key)}) - allowed - JUDGED_ELSEWHERE == expected


@pytest.mark.requirement("R10")
def test_search(reader):
    everything = {"kettle", "descale", "booklet"}
    assert reader.found("search_entities", query="KETTLE") == everything
    assert reader.found("search_entities", query="kettle", entity_types=["manual"]) == {"booklet"}
    some = reader.found("search_entities", query="kettle", limit=2)
    assert len(some) == 2 and some < everything, "two of the three that match"
    assert reader.found("search_entities", query="zeppelin") == set()
    assert reader.found("search_entities", query="litres") == set(), "no match on a content's key"


@pytest.mark.requirement("R10")
def test_paths(reader):
    between = {"kitchen", "door", "hall", "study"}
    assert on_path(reader, "kettle", "desk lamp") == between
    assert on_path(reader, "kettle", "desk lamp", max_depth=5) == between
    assert on_path(reader, "kettle", "desk lamp", max_depth=4) == set()
    assert on_path(reader, "kettle", "shed") == set()


@pytest.mark.requirement("R10")
def test_a_path_is_the_shortest_and_ten_long_at_most(client, server):
    def zones_between(end):
        ends = {"from_entity_id": id_of("zone 0"), "to_entity_id": id_of(end)}
        answer = client.mcp.call_raw("find_path", ends).text
        return [zone for zone in zones[1:] if zone != end and id_of(zone) in answer]

    zones = [f"zone {number}" for number in range(13)]
    with server.lock:
        for zone in zones:
            server.store(new_entity(zone, "zone", zone, {}))
        for near, far in [*pairwise(zones), ("zone 2", "zone 0")]:
            server.relate(new_relationship(near, "connects_to", far))
    client.eventually("the new zones", lambda: client.knows(id_of("zone 12"), named="zone 12"))
    assert zones_between("zone 11") == zones[2:11], "the path of ten relationships"
    assert zones_between("zone 12") == [], "no path, as it takes eleven"


@pytest.mark.requirement("R10")
def test_similar_entities(reader):
    lamp = {"entity_id": id_of("desk lamp"), "threshold": 0.01}
    assert reader.found("find_similar_entities", **lamp, limit=1) - {"desk lamp"} == {"shelf lamp"}
    alike = reader.found("find_similar_entities", entity_id=id_of("descale"), threshold=0, limit=9)
    assert alike <= {"descale", "rinse", "bleed"}, "only entities of the same type"


@pytest.mark.requirement("R5")
def test_an_old_tombstone_is_gone(reader):
    assert reader.found("search_entities", query="Toaster") == set()
    assert "toaster" not in reader.found("get_devices_in_room", room_id=id_of("kitchen"))
    assert "toaster" not in reader.found("get_entity_details", entity_id=id_of("kitchen"))
    alike = {"entity_id": id_of("kettle"), "threshold": 0, "limit": 20}
    assert "toaster" not in reader.found("find_similar_entities", **alike)


@pytest.mark.requirement("R5")
def test_every_tool_refuses_a_deleted_entity(client):
    assert not (tools := not_refusing(client, "toaster")), f"an error from {tools}"


@pytest.mark.requirement("R5")
def test_a_delete_on_the_server(client, server):
    door = id_of("door")
    server.store(edited(server.latest[door], content={"deleted": True}))
    client.eventually("the deleted door gone", lambda: not client.knows(door, named="Oak door"))
    assert "hall" not in client.found("get_room_connections", room_id=id_of("kitchen"))
    assert on_path(client, "kettle", "study") == set()


@pytest.mark.requirement("R5")
def test_a_delete_on_the_client(client, server):
    kettle = id_of("kettle")
    before = server.latest[kettle]["version"]
    client.update(kettle, content={"deleted": True})
    assert not client.knows(kettle, named="Kettle"), "the deleted kettle gone"
    client.eventually("a new version", lambda: server.latest[kettle]["version"] != before)
    assert server.latest[kettle]["content"].get("deleted") is True
    assert server.latest[kettle]["parent_versions"] == [before]
