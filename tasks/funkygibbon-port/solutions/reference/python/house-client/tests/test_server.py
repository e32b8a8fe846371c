import io
import json

from houseclient.protocol import serve
from houseclient.tools import Toolbox


def results(graph, *requests):
    lines = "\n".join(json.dumps({"id": 1, **request}) for request in requests)
    replies = io.BytesIO()
    serve(Toolbox(graph), io.BytesIO(lines.encode()), replies)
    return [json.loads(line)["result"] for line in replies.getvalue().splitlines()]


def call(name, /, **arguments):
    return {"method": "tools/call", "params": {"name": name, "arguments": arguments}}


def test_the_tools_are_listed_with_their_arguments(graph):
    (listing,) = results(graph, {"method": "tools/list"})
    required = {tool["name"]: tool["inputSchema"]["required"] for tool in listing["tools"]}
    assert required["find_path"] == ["from_entity_id", "to_entity_id"]


def test_a_bad_call_is_an_error(graph):
    (result,) = results(graph, call("create_entity", entity_type="boat", name="X", content={}))
    assert result["isError"]


def test_what_is_created_can_be_found(graph):
    create = call("create_entity", entity_type="note", name="Shopping", content={"buy": ["Tea"]})
    _, found = results(graph, create, call("search_entities", query="tea"))
    assert json.loads(found["content"][0]["text"])["entities"][0]["name"] == "Shopping"
