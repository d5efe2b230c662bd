"""Worlds after a step, as arrays."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.errors import unknown_name
from shoal.spec import Flags, Floats, Spec
from shoal.v1 import gym_pb2 as pb
from shoal.wire import Reply


class Layout:
    """Which seats a client drives, and what it asks for."""

    def __init__(
        self,
        spec: Spec,
        seats: Sequence[str],
        fields: Sequence[str],
        final_fields: Sequence[str],
        reward_components: bool,
    ):
        self.spec = spec
        self.seats = list(seats)
        self.fields = [spec.field(name) for name in dict.fromkeys(fields)]
        self.final_fields = [spec.field(name) for name in dict.fromkeys(final_fields)]
        self.reward_components = reward_components
        members = [spec.agents_of(seat) for seat in seats]
        self.agents = list(chain.from_iterable(members))
        # Of each seat, along the agent axis.
        self.columns = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, members))])]
        self.shapes = {field.name: self.row_shape(field) for field in self.fields}

    def row_shape(self, field: pb.Spec.Field) -> tuple[int, ...]:
        return (len(self.agents), field.width) if field.per_agent else (field.width,)

    def subscriptions(self, label: str) -> list[pb.JoinRequest.Seat]:
        return [
            pb.JoinRequest.Seat(
                name=seat,
                fields=[field.name for field in self.fields],
                final_fields=[field.name for field in self.final_fields],
                reward_components=self.reward_components,
                label=label,
            )
            for seat in self.seats
        ]

    def place(
        self,
        out: Floats,
        rows: slice | NDArray[np.intp],
        seats: Iterable[bytes | memoryview],
    ) -> None:
        """Copies each seat's packed tensor into its columns of those rows."""
        for columns, packed in zip(self.columns, seats, strict=True):
            if not packed:
                continue
            values = np.frombuffer(packed, np.float32)
            if out.ndim == 2:  # A field of the whole world.
                out[rows] = values.reshape(-1, out.shape[1])
                return
            out[rows, columns] = values.reshape(-1, columns.stop - columns.start, out.shape[2])


class Endings:
    """The episodes that ended in a step, aborted ones too. Each array has a row for each."""

    def __init__(self, layout: Layout, worlds: NDArray[np.intp], replies: list[pb.StepReply]):
        self.worlds = worlds
        self._layout = layout
        self._replies = replies
        self._parts = [reply.endings for reply in replies]

    def __len__(self) -> int:
        return len(self.worlds)

    def _column(self, name: str, dtype: type) -> NDArray[Any]:
        return np.concatenate([np.array(getattr(part, name), dtype) for part in self._parts])

    @cached_property
    def episodes(self) -> NDArray[np.uint64]:
        return self._column("episodes", np.uint64)

    @cached_property
    def changed_hands(self) -> Flags:
        """Whether some seat's controller was replaced during the episode."""
        return self._column("changed_hands", np.bool_)

    @cached_property
    def digests(self) -> NDArray[np.uint64]:
        """Of the trajectories. Empty unless asked for."""
        return self._column("digests", np.uint64)

    @cached_property
    def metrics(self) -> dict[str, Floats]:
        """NaN where one does not apply."""
        names = self._layout.spec.metrics
        values = np.frombuffer(bytearray().join([part.metrics for part in self._parts]), np.float32)
        return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))

    @cached_property
    def fields(self) -> dict[str, Floats]:
        """As the episode ended, before any reset."""
        layout = self._layout
        firsts = [0, *accumulate(len(part.worlds) for part in self._parts)]
        fields = {}
        for i, field in enumerate(layout.final_fields):
            out = fields[field.name] = np.empty((len(self), *layout.row_shape(field)), np.float32)
            for ends, reply in zip(pairwise(firsts), self._replies, strict=True):
                finals = [seat.final_fields[i] for seat in reply.seats]
                layout.place(out, slice(*ends), finals)
        return fields


class Batch:
    """All worlds after a step or a reset. Its arrays are the caller's: nothing overwrites them.

    Axes are world, agent, feature. A resting world's rows are zero.
    """

    def __init__(
        self, layout: Layout, worlds: int, fields: dict[str, Floats], replies: Iterable[Reply]
    ):
        """Fills `fields` from each part's reply as it comes, while the server works on the next."""
        self._layout = layout
        self.spec = layout.spec
        self.worlds = worlds
        self.agents = len(layout.agents)
        self.fields = fields
        # The rest is unpacked only when it is asked for.
        self._rests: list[pb.StepReply] = []
        self._parts: list[slice] = []
        first = 0
        for rest, seats in replies:
            running = rest.running
            part = slice(first, first + len(running))
            rests = b"\0" in running
            rows = first + np.flatnonzero(np.frombuffer(running, np.bool_)) if rests else part
            for i, out in enumerate(fields.values()):
                if rests:
                    out[part] = 0
                layout.place(out, rows, [seat[i] for seat in seats])
            self._rests.append(rest)
            self._parts.append(part)
            first = part.stop

    def __getitem__(self, field: str) -> Floats:
        if field not in self.fields:
            raise unknown_name("this batch", "field", field, self.fields)
        return self.fields[field]

    @property
    def observation(self) -> Floats:
        return self["observation"]

    def feature(self, name: str, field: str = "observation") -> Floats:
        """A view of one feature, by the name that `shoal describe` shows."""
        return self.spec.feature(self[field], name, field)

    def _of_agents(self, name: str, width: int) -> Floats:
        out = np.zeros((self.worlds, self.agents, width), np.float32)
        for part, rest in zip(self._parts, self._rests, strict=True):
            self._layout.place(out, part, [getattr(seat, name) for seat in rest.seats])
        return out

    @cached_property
    def rewards(self) -> Floats:
        return self._of_agents("rewards", 1)[..., 0]

    @cached_property
    def reward_components(self) -> Floats:
        asked = self._layout.reward_components
        return self._of_agents("reward_components", len(self.spec.reward_components) * asked)

    def _flags(self, name: str) -> Flags:
        joined = bytearray().join([getattr(rest, name) for rest in self._rests])
        return np.frombuffer(joined, np.bool_)

    @cached_property
    def running(self) -> Flags:
        """The worlds that need actions."""
        return self._flags("running")

    @cached_property
    def terminated(self) -> Flags:
        return self._flags("terminated")

    @cached_property
    def truncated(self) -> Flags:
        return self._flags("truncated")

    @cached_property
    def aborted(self) -> Flags:
        """Episodes that were cut off. Neither score them nor learn from their ends."""
        return self._flags("aborted")

    @cached_property
    def _begun(self) -> NDArray[np.intp]:
        parts = zip(self._parts, self._rests, strict=True)
        return np.concatenate(
            [part.start + np.array(rest.beginnings.worlds, int) for part, rest in parts]
        )

    @cached_property
    def began(self) -> Flags:
        """The worlds whose episode is seen for the first time: forget what you knew of them."""
        began = np.zeros(self.worlds, np.bool_)
        began[self._begun] = True
        return began

    @cached_property
    def seeds(self) -> NDArray[np.uint64]:
        """[world, seat], for a controller's own randomness. Zero unless the world began."""
        seeds = np.zeros((self.worlds, len(self._layout.seats)), np.uint64)
        for i in range(len(self._layout.seats)):
            parts = [np.array(rest.seats[i].seeds, np.uint64) for rest in self._rests]
            seeds[self._begun, i] = np.concatenate(parts)
        return seeds

    @property
    def stepped(self) -> bool:
        """Whether this follows from the caller's last actions, with no reset or clock between."""
        return self._rests[0].stepped

    @property
    def drivers(self) -> list[str]:
        """Who drives each seat, as "red=rules"."""
        return list(self._rests[0].drivers)

    @cached_property
    def ended(self) -> Endings:
        over = self._flags("terminated") | self._flags("truncated") | self._flags("aborted")
        return Endings(self._layout, over.nonzero()[0], self._rests)
