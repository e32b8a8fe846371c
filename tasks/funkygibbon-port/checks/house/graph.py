"""The fixture house. Checks use the short keys; a client sees only ids that give nothing away."""

import uuid
from datetime import UTC, datetime, timedelta

BUILT = datetime(2024, 3, 1, 8, tzinfo=UTC)
BULB = {"maker": "Lumo", "fitting": "E27", "watts": 9}

ENTITIES = {
    "home": ("home", "Alder Cottage", {}),
    "hall": ("room", "Hall", {"floor": 0}),
    "kitchen": ("room", "Kitchen", {"floor": 0}),
    "pantry": ("room", "Pantry", {"floor": 0}),
    "study": ("room", "Study", {"floor": 1}),
    "shed": ("room", "Shed", {"floor": 0}),
    "porch": ("room", "Porch", {"floor": 0}),
    "window": ("window", "Hatch", {}),
    "door": ("door", "Oak door", {}),
    "kettle": ("device", "Kettle", {"maker": "Brewster", "litres": 2}),
    "boiler": ("device", "Boiler", {"fuel": "pellets"}),
    "thermostat": ("device", "Thermostat", {"target": 19}),
    "hub": ("device", "Hub", {"radio": "zigbee"}),
    "desk lamp": ("device", "Reading lamp left", BULB),
    "shelf lamp": ("device", "Reading lamp right", BULB),
    "toaster": ("device", "Toaster", {"deleted": True}),
    "descale": ("procedure", "Descale the kettle", {"needs": "vinegar"}),
    "rinse": ("procedure", "Rinse the filter", {}),
    "bleed": ("procedure", "Bleed the radiators", {}),
    "booklet": ("manual", "Booklet", {"about": "Using your kettle"}),
    "dusk": ("automation", "At dusk", {}),
    "quiet": ("automation", "Quiet hours", {}),
    "morning": ("automation", "Morning tea", {}),
    "list": ("note", "Shopping", {"text": "candles"}),
}
RELATIONSHIPS = [
    ("hall", "located_in", "home"),
    ("door", "connects_to", "hall"),
    ("door", "connects_to", "kitchen"),
    ("pantry", "connects_to", "kitchen"),
    ("pantry", "connects_to", "window"),
    ("porch", "connects_to", "window"),
    ("hall", "connects_to", "study"),
    ("kettle", "located_in", "kitchen"),
    ("boiler", "located_in", "kitchen"),
    ("toaster", "located_in", "kitchen"),
    ("list", "located_in", "kitchen"),
    ("desk lamp", "located_in", "study"),
    ("shelf lamp", "located_in", "study"),
    ("hub", "controls", "thermostat"),
    ("thermostat", "controls", "boiler"),
    ("descale", "procedure_for", "kettle"),
    ("kettle", "documented_by", "rinse"),
    ("kettle", "documented_by", "booklet"),
    ("bleed", "procedure_for", "boiler"),
    ("dusk", "automates", "desk lamp"),
    ("quiet", "automates", "study"),
    ("morning", "automates", "kettle"),
]


def id_of(key):
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_OID, key).bytes, version=4))


def version_at(moment, counter=1, user="resident"):
    return f"{moment.isoformat(timespec='microseconds')}-{counter:06d}-{user}"


def new_entity(key, entity_type, name, content):
    return {
        "id": id_of(key),
        "version": version_at(BUILT),
        "entity_type": entity_type,
        "name": name,
        "content": content,
        "source_type": "manual",
        "user_id": "resident",
        "parent_versions": [],
    }


def edited(entity, version=None, **changes):
    """The entity's next version: by default, made a minute after the last."""
    moment = datetime.fromisoformat(entity["version"][:32]) + timedelta(minutes=1)
    version = version or version_at(moment)
    return {**entity, **changes, "version": version, "parent_versions": [entity["version"]]}


def new_relationship(source, kind, target):
    return {
        "id": id_of(f"{source} {kind} {target}"),
        "from_entity_id": id_of(source),
        "from_entity_version": version_at(BUILT),
        "to_entity_id": id_of(target),
        "to_entity_version": version_at(BUILT),
        "relationship_type": kind,
        "properties": {},
    }
