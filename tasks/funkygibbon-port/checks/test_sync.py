import re
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from house.client import TOKEN, USER, Client
from house.graph import edited, id_of, new_entity, new_relationship, version_at
from house.server import HANG_UP

pytestmark = pytest.mark.no_leftovers

KETTLE, BOILER, HUB, SHED = map(id_of, ["kettle", "boiler", "hub", "shed"])
VERSION = re.compile(rf"\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{{6}}\+00:00-\d{{6}}-{USER}")


def name_on(server, entity_id):
    return server.latest.get(entity_id, {}).get("name")


@pytest.mark.requirement("R1")
def test_requests_follow_the_protocol(client, server):
    mower = client.create("device", "Mower", {"blades": 2})
    link = {"from_entity_id": mower, "to_entity_id": SHED, "relationship_type": "located_in"}
    client.mcp.call("create_relationship", **link, properties={"since": 2024})

    def links():
        return [each for each in list(server.relationships.values()) if mower in each.values()]

    client.eventually("both edits on the server", lambda: mower in server.latest and links())
    entity = {"entity_type": "device", "name": "Mower", "content": {"blades": 2}}
    entity |= {"source_type": "manual", "user_id": USER, "parent_versions": []}
    assert {key: server.latest[mower].get(key) for key in entity} == entity
    link["from_entity_version"] = server.latest[mower]["version"]
    link["to_entity_version"] = server.latest[SHED]["version"]
    link["properties"] = {"since": 2024}
    assert [{key: each.get(key) for key in link} for each in links()] == [link]
    for body in [request.body for request in server.requests]:
        assert body["protocol_version"] == "inbetweenies-v2"
        assert body["user_id"] == USER
        assert body["device_id"]
        assert body["sync_type"] in ("full", "delta")
        assert {each["change_type"] for each in body["changes"]} <= {"create", "update", "delete"}


@pytest.mark.requirement("R1")
def test_applies_a_reply_in_the_right_order(client, server):
    parent = new_entity("saw", "device", "Handsaw", {})
    child = edited(parent, name="Chainsaw")
    with server.lock:
        server.relate(new_relationship("saw", "located_in", "shed"))
        server.store(child)
        server.announce(parent)
    client.eventually("the child version", lambda: client.knows(child["id"], named="Chainsaw"))
    assert child["id"] in str(client.mcp.call("get_devices_in_room", room_id=SHED))


@pytest.mark.requirement("R1")
def test_applies_a_reply_whole_or_not_at_all(client, server):
    broken = {"change_type": "update", "entity": {"name": "No id"}, "relationships": []}
    with server.lock:
        server.extra_changes = [broken]
        server.store(edited(server.latest[KETTLE], name="Samovar"))
    client.let_sync(3)
    assert not client.knows(KETTLE, named="Samovar"), "nothing kept from a broken reply"
    server.extra_changes = []
    client.eventually("the change of a sound reply", lambda: client.knows(KETTLE, named="Samovar"))


@pytest.mark.requirement("R1")
def test_a_relationship_outlives_edits_to_its_ends(client, server):
    kitchen = id_of("kitchen")
    with server.lock:
        server.store(edited(server.latest[kitchen], name="Galley"))
        server.store(edited(server.latest[KETTLE], name="Samovar"))
    client.eventually("the edits", lambda: client.knows(KETTLE, named="Samovar"))
    assert "kettle" in client.found("get_devices_in_room", room_id=kitchen)


@pytest.mark.requirement("R2")
def test_versions(client, server):
    versions = [server.latest[KETTLE]["version"]]
    for name in ("Urn", "Samovar"):
        client.update(KETTLE, name=name)
        client.eventually("the edit on the server", lambda n=name: name_on(server, KETTLE) == n)
        assert server.latest[KETTLE]["parent_versions"] == versions[-1:]
        versions.append(server.latest[KETTLE]["version"])
    for version in versions[1:]:
        assert VERSION.fullmatch(version), f"a version in the protocol's format, not {version}"
        age = datetime.now(UTC) - datetime.fromisoformat(version[:32])
        assert abs(age) < timedelta(minutes=30), f"the edit's time in UTC, not {version}"
    assert all(earlier < later for earlier, later in pairwise(versions)), "rising versions"


@pytest.mark.requirement("R3")
def test_asks_since_the_servers_time(client, server):
    client.let_sync(4)
    client.mcp.stop()
    first, _, *later = server.requests  # the first sync may take two requests
    assert first.body["sync_type"] == "full"
    assert {request.body["sync_type"] for request in later} == {"delta"}
    marks = {request.since for request in later if request.since}
    assert marks <= set(server.times_given), "a reply's server_time as `since`"
    assert len(marks) > 1, "a watermark that advances"

    server.requests.clear()
    client.mcp.restart()
    client.mcp.call("search_entities", query="Hub")
    client.await_requests(2)
    assert {request.body["sync_type"] for request in server.requests} == {"delta"}
    resumed = [request.since for request in server.requests if request.since]
    assert resumed and min(resumed) >= max(marks), "the watermark from before the restart"


@pytest.mark.requirement("R4")
def test_the_later_of_two_edits_wins(client, server):
    server.refusal = 503
    client.update(KETTLE, name="Ours, later")
    client.update(BOILER, name="Ours, earlier")
    now, minute = datetime.now(UTC), timedelta(minutes=1)
    with server.lock:
        server.store(edited(server.latest[KETTLE], version_at(now - minute), name="Theirs first"))
        server.store(edited(server.latest[BOILER], version_at(now + minute), name="Theirs last"))
        server.refusal = None
    client.eventually("its later edit to win", lambda: name_on(server, KETTLE) == "Ours, later")
    client.eventually("the other's later edit", lambda: client.knows(BOILER, named="Theirs last"))
    client.let_sync(3)
    assert client.knows(KETTLE, named="Ours, later"), "its own edit, which won"
    assert name_on(server, BOILER) == "Theirs last", "the edit that lost to stay lost"


@pytest.mark.requirement("R4")
def test_within_a_second_the_greater_version_wins(client, server):
    def edit_at_the_same_instant(ours):
        server.before_push = lambda entity: None
        version = f"{ours['version'][:32]}-999999-resident"
        server.store(edited(server.latest[HUB], version, name="Theirs"))

    server.before_push = edit_at_the_same_instant
    client.update(HUB, name="Ours")
    client.eventually("the greater version", lambda: client.knows(HUB, named="Theirs"))


@pytest.mark.requirement("R6")
def test_restarts_while_the_server_is_down(client, server):
    server.refusal = 503
    client.update(KETTLE, name="Samovar")
    client.mcp.restart()
    assert "boiler" in client.found("get_devices_in_room", room_id=id_of("kitchen"))
    assert client.knows(KETTLE, named="Samovar"), "the edit from before the restart"
    server.refusal = None
    client.eventually("that edit on the server", lambda: name_on(server, KETTLE) == "Samovar")


@pytest.mark.requirement("R8")
def test_syncs_before_its_first_answer(mcp, server):
    server.delay = 3
    client = Client(mcp, server, interval=3600)
    with client.mcp:
        assert client.knows(KETTLE, named="Kettle"), "the server's graph in the first answer"


@pytest.mark.requirement("R8")
def test_pauses_for_the_interval(mcp, server):
    client = Client(mcp, server, interval=3600)
    with client.mcp:
        client.mcp.tools()
        time.sleep(0.8)
    assert len(server.requests) <= 3, "one sync in an interval of an hour"


@pytest.mark.requirement("R8")
def test_starts_while_the_server_is_down(mcp, server):
    server.refusal = HANG_UP
    client = Client(mcp, server)
    with client.mcp:
        mower = client.create("device", "Mower", {})
        client.let_sync(2)
        server.refusal = None
        client.eventually("its edit on the server", lambda: mower in server.latest)
        client.eventually("the server's graph", lambda: client.knows(HUB, named="Hub"))


@pytest.mark.requirement("R8")
def test_syncs_with_no_tool_called(client, server):
    server.store(edited(server.latest[KETTLE], name="Samovar"))
    client.let_sync(5)
    server.refusal = 503
    assert client.knows(KETTLE, named="Samovar"), "a change that came in the background"


@pytest.mark.requirement("R9")
def test_sends_the_token_and_outlives_a_refusal(client, server):
    server.refusal = 401
    client.update(KETTLE, name="Samovar")
    client.let_sync(2)
    server.refusal = None
    client.eventually("the edit on the server", lambda: name_on(server, KETTLE) == "Samovar")
    assert {request.authorization for request in server.requests} == {f"Bearer {TOKEN}"}
