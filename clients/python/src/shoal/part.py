"""One arena, and this client's seats in it."""

from shoal.batch import Layout
from shoal.connection import Connection, Stream
from shoal.spec import Floats
from shoal.v1 import gym_pb2 as pb
from shoal.wire import Reply, read_response


class Part:
    """Each has a stream of its own, so that the server steps one while another's reply travels."""

    def __init__(
        self, stream: Stream, layout: Layout, first_world: int, join: pb.JoinRequest, key: str
    ):
        joined = stream.call(pb.Request(join=join)).join
        self.stream = stream
        self.worlds = slice(first_world, first_world + joined.arena.worlds)
        self.reply = Reply.of(joined.first)
        self._layout = layout
        self._keys = pb.StepRequest(
            arena=join.arena,
            instance=joined.arena.instance,
            seat_key=joined.seat_key,
            owner_key=key,
        )
        # A request is serialized in pieces, which protobuf reads as one message.
        self._serialized_keys = pb.Request(step=self._keys).SerializeToString()

    @classmethod
    def create(
        cls, connection: Connection, layout: Layout, plan: pb.CreateArenaRequest, label: str
    ) -> "Part":
        stream = Stream(connection)
        made = stream.call(pb.Request(create_arena=plan)).create_arena
        join = pb.JoinRequest(
            arena=made.arena.name, owner_key=made.owner_key, seats=layout.subscriptions(label)
        )
        return cls(stream, layout, plan.first_episode, join, made.owner_key)

    def send_step(self, actions: Floats, starts: pb.Starts | None) -> None:
        request = pb.Request()
        step = request.step
        step.step = self.reply.rest.step
        for columns in self._layout.columns:
            step.actions.add(packed=actions[self.worlds, columns].tobytes())
        if starts is not None:
            step.starts.CopyFrom(starts)
        self.stream.send(self._serialized_keys + request.SerializeToString())

    def send_reset(self, seed: int | None, starts: pb.Starts | None) -> None:
        keys = self._keys
        reset = pb.ResetRequest(
            arena=keys.arena,
            instance=keys.instance,
            owner_key=keys.owner_key,
            seat_key=keys.seat_key,
            seed=seed,
            starts=starts,
        )
        self.stream.send(pb.Request(reset=reset).SerializeToString())

    def receive(self) -> Reply:
        self.reply = read_response(self.stream.receive())
        return self.reply

    def standing(self, with_beginnings: bool) -> Reply:
        """The latest reply's worlds, with no rewards and no endings."""
        old = self.reply.rest
        none = bytes(len(old.running))
        rest = pb.StepReply(
            running=old.running,
            terminated=none,
            truncated=none,
            aborted=none,
            beginnings=old.beginnings if with_beginnings else None,
            drivers=old.drivers,
        )
        for seat in old.seats:
            rest.seats.add(
                final_fields=[b""] * len(seat.final_fields),
                seeds=seat.seeds if with_beginnings else None,
            )
        return Reply(rest, self.reply.fields)

    def watch(self, world: int) -> pb.Frame:
        keys = self._keys
        watch = pb.WatchRequest(
            arena=keys.arena, owner_key=keys.owner_key, world=world - self.worlds.start
        )
        return self.stream.call(pb.Request(watch=watch)).watch
