"""Reads a step's reply without copying its fields.

Protobuf's Python library copies a bytes field once to parse it and once more to hand it over.
Here the fields are cut out as views of the received message, and protobuf parses what is left.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shoal.connection import parse_response
from shoal.v1 import gym_pb2 as pb

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_BYTES_WORTH_CUTTING = 64 << 10


class Reply(NamedTuple):
    rest: pb.StepReply  # Its seats' fields may be gone.
    fields: Sequence[Sequence[bytes | memoryview]]  # [seat][field]

    @classmethod
    def of(cls, reply: pb.StepReply) -> "Reply":
        return cls(reply, [seat.fields for seat in reply.seats])


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) >= 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
        at += 1
    return value | byte << shift, at + 1


def _entries(data: memoryview) -> Iterator[tuple[int, int, int, int]]:
    """Each entry's field number, and where it starts, where its value starts and where it ends."""
    end = 0
    while end < len(data):
        start = end
        tag, value = _varint(data, start)
        if tag & 7 == _DELIMITED:
            size, value = _varint(data, value)
            end = value + size
        elif tag & 7 == _VARINT:
            end = _varint(data, value)[1]
        else:
            end = value + {_FIXED64: 8, _FIXED32: 4}[tag & 7]
        yield tag >> 3, start, value, end


def _cut(data: memoryview, number: int, rest: pb.StepReply | pb.StepReply.Seat) -> list[memoryview]:
    """The values of the entries of that number. All other entries are merged into `rest`."""
    values, kept_from = [], 0
    for found, start, value, end in _entries(data):
        if found == number:
            values.append(data[value:end])
            rest.MergeFromString(bytes(data[kept_from:start]))
            kept_from = end
    rest.MergeFromString(bytes(data[kept_from:]))
    return values


def read_reply(data: bytes | memoryview) -> Reply:
    """Takes a serialized StepReply."""
    rest = pb.StepReply()
    seats = _cut(memoryview(data), rest.SEATS_FIELD_NUMBER, rest)
    number = pb.StepReply.Seat.FIELDS_FIELD_NUMBER
    return Reply(rest, [_cut(seat, number, rest.seats.add()) for seat in seats])


def read_response(data: bytes) -> Reply:
    """Takes the serialized Response to a step or a reset, and raises it if it is a refusal."""
    if len(data) >= _BYTES_WORTH_CUTTING:
        view = memoryview(data)
        for number, _, start, end in _entries(view):
            if number == pb.Response.STEP_FIELD_NUMBER:
                return read_reply(view[start:end])
    return Reply.of(parse_response(data).step)
