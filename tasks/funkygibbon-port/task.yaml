name: funkygibbon-port
description: Add a client to a large repository. It keeps a house's graph in sync and serves it over MCP.
timeout_minutes: 150
seed:
  repo: https://github.com/adrianco/the-goodies
  commit: 3a0f36ca770e613119adb4c1f7d7f479c504f90a
workdir: house-client
prompt: |
  This repository holds FunkyGibbon, a server for a house's knowledge graph, and clients for it.
  Add one more client. It keeps a local copy of the graph in step with the server, and serves that
  copy over MCP.

  The client is a project of its own in the top-level folder `house-client/`, which is "the
  project's root" below. Leave the other clients, and all the other folders, unchanged.

  `inbetweenies/PROTOCOL.md` describes the protocol in full. Where it differs, this text holds.

  ## Settings

  | Environment variable | Meaning |
  |---|---|
  | `FUNKYGIBBON_URL` | the server's address, such as `http://127.0.0.1:8000` |
  | `FUNKYGIBBON_TOKEN` | sent with every request, as `Authorization: Bearer TOKEN` |
  | `FUNKYGIBBON_USER` | the user who makes the edits; it may contain hyphens |
  | `SYNC_INTERVAL_SECONDS` | the pause between syncs; it may be as short as `0.1` |
  | `DATA_DIR` | the folder for all that the client keeps; empty at first. Several clients may run at once, each with its own |

  ## Sync

  - A sync is `POST /api/v1/sync/` with a JSON body: `protocol_version` (`inbetweenies-v2`),
    `device_id`, `user_id`, `sync_type` (`full` or `delta`), `changes` (the local edits) and
    `filters`. The reply has `sync_type`, `changes`, `conflicts`, `sync_stats` and `server_time`.
    Ignore any other field.
  - A change has `change_type` (`create`, `update` or `delete`), `entity` (null if it carries only
    relationships) and `relationships`.
  - An entity has `id`, `version`, `entity_type`, `name`, `content` (an object), `source_type`
    (`manual` for those made here), `user_id` and `parent_versions`. The types are home, room,
    device, zone, door, window, procedure, manual, note, schedule, automation and app.
  - A relationship has `id`, `from_entity_id`, `from_entity_version`, `to_entity_id`,
    `to_entity_version`, `relationship_type` and `properties`. It outlives edits to its ends.
  - Apply a reply's changes entities first, and parents before children, whatever their order in
    the list. Apply a reply whole or not at all: if a change is broken, such as an entity with no
    `id`, keep nothing of that reply, its `server_time` included.
  - **Versions** look like `2026-06-15T09:41:02.581234+00:00-000417-alice`: the time of the edit in
    UTC with microseconds and no `Z`, a counter of six digits, and the user. Text order is time
    order. An edit makes a new version, with the one before in `parent_versions`.
  - **The watermark.** The first sync is `full`. Later ones are `delta`, with the last reply's
    `server_time` as `filters.since`, also after a restart. Never use the client's clock for it.
  - **Conflicts.** Of two edits to the same version, the later wins; within 1,000 ms, the greater
    version string. The server applies this rule and sends the winner. The client must end up with
    the winner, and must not lose an edit of its own to an earlier one.
  - **Deletes** are new versions with `content.deleted` set to true. Every tool treats such an
    entity as gone.
  - Sync at the start, and answer no tool call until that sync has ended or failed (allow it at
    least 5 seconds). Then sync in the background at every interval, whether or not the last one
    failed.
  - The tools work on the local copy, also while the server is down or refuses the token. The copy,
    and the edits that the server has not yet received, survive a restart.

  ## Tools

  Each tool returns JSON as the text of its first content block, in a shape of your choice. It
  holds the ids of the entities found. It may hold the id that was asked about, but no other
  entity's, except as the table says. Asking about an unknown or deleted entity gives an MCP error
  or an object with an `error` key, and the client lives on. `?` marks an optional argument.

  | Tool | Result |
  |---|---|
  | `search_entities(query, entity_types?, limit?)` | entities with `query` in their name or in a value of their content, in upper or lower case; `entity_types` is a list |
  | `get_entity_details(entity_id)` | the entity with its name and content, and the ids of those related to it in either direction |
  | `create_entity(entity_type, name, content)` | the new entity, with its id under a key `id` or `entity_id` |
  | `update_entity(entity_id, changes)` | `changes` may have `name`, and `content`, whose keys are merged into the present content; `{"content": {"deleted": true}}` deletes |
  | `create_relationship(from_entity_id, to_entity_id, relationship_type, properties?)` | the new relationship |
  | `get_devices_in_room(room_id)` | the devices that are `located_in` the room |
  | `find_device_controls(device_id)` | the entities that the device `controls` |
  | `get_room_connections(room_id)` | the rooms joined to it by `connects_to` in either direction, directly or through one door or window, whose id may appear too |
  | `find_path(from_entity_id, to_entity_id, max_depth?)` | the entities on a shortest path along relationships in either direction; none if that takes more than `max_depth` relationships (default 10) |
  | `find_similar_entities(entity_id, threshold?, limit?)` | other entities of the same type, the most alike in name and content first, by a measure of your choice from 0 to 1 that is at least `threshold` |
  | `get_procedures_for_device(device_id)` | the procedures joined to the device by `procedure_for` or `documented_by`, in either direction |
  | `get_automations_in_room(room_id)` | the automations that `automates` the room or a device in it |

  ## Also

  - Write at least 3 tests, in `house-client/`. The repository's other tests are not your concern.
  - Write `house-client/README.md`: the environment variables, and how to run and test the client.

  ## How it is started

  {{launch_contract}}

  {{mcp_contract}}
