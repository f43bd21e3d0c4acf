"""Messages to and from their bytes, by a bag's own definitions or else by those that we know."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import zstandard
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from selective_replay import SHARE
from selective_replay.datasets.rosbag2.contents import BagTopic
from selective_replay.datasets.rosbag2.foreign_types import FOREIGN_TYPES
from selective_replay.errors import InputError

MESSAGES = SHARE / "ros2_ws" / "src" / "selective_replay_msgs" / "msg"
MAX_MESSAGE_BYTES = 256 * 2**20
_IDL_PART = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)


@cache
def known_types() -> Typestore:
    """Humble's, since later distributions put their definitions in the bag."""
    own = {f"selective_replay_msgs/msg/{f.stem}": f.read_text() for f in MESSAGES.glob("*.msg")}
    store = get_typestore(Stores.ROS2_HUMBLE)
    parsed: dict[str, Any] = {}
    for name, text in (own | FOREIGN_TYPES).items():
        parsed |= get_types_from_msg(text, name)
    store.register(parsed)
    return store


def described(name: str, kind: str) -> BagTopic:
    return BagTopic(name, kind, known_types().generate_msgdef(kind, ros_version=2)[0])


def decode(topic: BagTopic, data: bytes) -> Any:
    try:
        # CDR begins with a zero, so no metadata is needed to tell compression by message.
        if data[:4] == zstandard.FRAME_HEADER:
            if zstandard.frame_content_size(data) > MAX_MESSAGE_BYTES:
                raise ValueError("it is too large")
            data = zstandard.decompress(data, MAX_MESSAGE_BYTES)
        return _types_of(topic).deserialize_cdr(data, topic.type)
    except Exception as error:  # rosbags lets the errors of its generated code through.
        raise InputError(f"it cannot be read as {topic.type} ({str(error)[:120]})") from None


def encode(kind: str, fields: Mapping[str, Any]) -> bytes:
    """Serialise a message of a known type. Nested messages are dicts; what is left out is zero."""
    return bytes(known_types().serialize_cdr(_build(kind, fields), kind))


@lru_cache(maxsize=64)
def _types_of(topic: BagTopic) -> Typestore:
    if not topic.definition.strip():
        return known_types()
    if _IDL_PART.match(topic.definition):
        parsed: dict[str, Any] = {}
        for part in _IDL_PART.split(topic.definition)[1:]:
            parsed |= get_types_from_idl(part)
    else:
        parsed = get_types_from_msg(topic.definition, topic.type)
    store = get_typestore(Stores.EMPTY)
    store.register(parsed)
    return store


def _build(kind: str, fields: Mapping[str, Any]) -> Any:
    values = dict(_zeros(kind))
    for name, value in fields.items():
        values[name] = _value(_layout(kind)[name], value)
    return known_types().types[kind](**values)


@cache
def _layout(kind: str) -> dict[str, Any]:
    return dict(known_types().fielddefs[kind][1])


@cache
def _zeros(kind: str) -> dict[str, Any]:
    return {name: _value(shape, _zero(shape)) for name, shape in _layout(kind).items()}


def _zero(shape: Any) -> Any:
    node, detail = shape
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    if node == Nodetype.NAME:
        return {}
    return [_zero(detail[0])] * detail[1] if node == Nodetype.ARRAY else []


def _value(shape: Any, value: Any) -> Any:
    node, detail = shape
    if node == Nodetype.BASE:
        return value
    if node == Nodetype.NAME:
        return _build(detail, value)
    item_node, item = detail[0]
    if item_node == Nodetype.BASE and item[0] != "string":
        return np.asarray(value, item[0]).ravel()
    return [_value(detail[0], each) for each in value]
