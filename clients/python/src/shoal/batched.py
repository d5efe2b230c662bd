"""Steps many worlds at once, on arrays. The other interfaces are built on this one."""

import contextlib
import math
import operator
import secrets
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import grpc
import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal import memory, render
from shoal.batch import Batch, Layout
from shoal.connection import (
    DEFAULT_ADDRESS,
    Connection,
    Servers,
    Stream,
    named_servers,
    servers_or_private,
)
from shoal.errors import ShoalError
from shoal.part import Part
from shoal.spec import Floats, Spec
from shoal.tasks import resolve_task
from shoal.v1 import gym_pb2 as pb
from shoal.wire import Reply

_BYTES_PER_PART = 1 << 20  # gRPC moves the most bytes a second with messages of about this size.
_WORLDS_WORTH_SPLITTING = 512
_MOST_PARTS = 128

Names = str | Sequence[str]


@dataclass(frozen=True)
class Starts:
    """Episodes to start. By default a world keeps its seed, and plays its next episode."""

    worlds: ArrayLike  # Their numbers, or a flag for every world.
    seeds: ArrayLike | None = None  # One for each of them, or one for all.
    episodes: ArrayLike | None = None


def check_seed(seed: int) -> int:
    if not 0 <= operator.index(seed) < 2**64:
        raise ShoalError(f"seed is {seed}; allowed: a whole number from 0 to 2^64 - 1")
    return int(seed)


class _Exchange:
    """Gives the parts up after an error, since a reply left unread would pass for the next."""

    def __init__(self, env: "weakref.ref[BatchEnv]"):
        self._env = env

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # A denial befalls only a shared arena, which is one part.
        denied = isinstance(error, ShoalError) and error.code == grpc.StatusCode.PERMISSION_DENIED
        if error is not None and not denied and (env := self._env()):
            env._drop_parts()


class BatchEnv:
    """Made by `batch_env` or `join`.

    After a fault or a KeyboardInterrupt in the middle of a step, `reset` makes it usable again.
    """

    def __init__(
        self, connections: list[Connection], layout: Layout, open_parts: Callable[[], list[Part]]
    ):
        memory.keep_freed_memory()
        self.spec = layout.spec
        self.seats = layout.seats
        self.agents = layout.agents  # Their names, in the order of the agent axis.
        self._connections = connections
        self._layout = layout
        self._open_parts = open_parts
        self._parts = open_parts()
        self.worlds: int = self._parts[-1].worlds.stop
        # For all of a world's agents, since NumPy is slow to repeat a short row.
        self._low, self._high = (
            np.tile(each, (len(self.agents), 1)) for each in self.spec.action_bounds()
        )
        self._allowed_by_all = (float(self._low.max()), float(self._high.min()))
        self._discrete = np.array([bool(part.choices) for part in self.spec.actions])
        self._continuous = not self._discrete.any()
        self._action_shape = (self.worlds, *self._low.shape)
        self._arrays = {
            name: memory.Arrays((self.worlds, *row)) for name, row in layout.shapes.items()
        }
        self._batch: Batch | None = None
        self._in_flight = False
        self._exchange = _Exchange(weakref.ref(self))

    @property
    def batch(self) -> Batch:
        """The worlds as last seen."""
        if self._batch is None:
            raise ShoalError(
                "call reset() first" if self._connections else "the environment is closed",
                grpc.StatusCode.FAILED_PRECONDITION,
            )
        return self._batch

    def reset(self, seed: int | None = None, starts: Starts | None = None) -> Batch:
        """Starts a new episode in every world, or in those of `starts`.

        With a seed, world w plays that seed's episodes w, w + worlds, w + 2 worlds and so on.
        """
        if seed is not None and starts is not None:
            raise ShoalError("a seed resets every world; with starts, use Starts.seeds")
        seed = None if seed is None else check_seed(seed)
        if not self._connections:
            raise ShoalError("the environment is closed", grpc.StatusCode.FAILED_PRECONDITION)
        if self._in_flight:
            self.receive()
        self._parts = self._parts or self._open_parts()
        shares = self._share_out(starts)
        chosen = [starts is None or share is not None for share in shares]
        with self._exchange:
            for part, share, resets in zip(self._parts, shares, chosen, strict=True):
                if resets:
                    part.send_reset(seed, share)
            for part, resets in zip(self._parts, chosen, strict=True):
                if resets:
                    part.receive()
        return self._take(map(Part.standing, self._parts, chosen))

    def step(self, actions: ArrayLike, starts: Starts | None = None) -> Batch:
        """Takes [world, agent, part], or [world, agent] for an action of one part.

        Bad actions are refused, and then no world has stepped. `starts` apply after the step.
        """
        self.send(actions, starts)
        return self.receive()

    def send(self, actions: ArrayLike, starts: Starts | None = None) -> None:
        """The first half of `step`. It returns at once, and the server works while you do."""
        self._require_received()
        values = self._check_actions(actions)
        shares = self._share_out(starts)
        with self._exchange:
            for part, share in zip(self._parts, shares, strict=True):
                part.send_step(values, share)
            self._in_flight = True

    def receive(self) -> Batch:
        """Waits for the step that was sent. With none in flight, gives the latest batch again."""
        if self._in_flight:
            with self._exchange:
                self._in_flight = False
                self._take(map(Part.receive, self._parts))
        return self.batch

    def frame(self, world: int = 0) -> pb.Frame:
        """A world's scene and its metrics so far. A resting world has neither."""
        self._require_received()
        if not 0 <= world < self.batch.worlds:
            raise ShoalError(f"world {world} is outside [0, {self.worlds})")
        with self._exchange:
            return next(part for part in self._parts if world < part.worlds.stop).watch(world)

    def render(self, world: int = 0) -> NDArray[np.uint8]:
        """A picture of a running world, as [row, column, RGB]."""
        return render.pixels(self.frame(world))

    def close(self) -> None:
        self._drop_parts()
        while self._connections:
            self._connections.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _take(self, replies: Iterable[Reply]) -> Batch:
        fields = {name: arrays.take() for name, arrays in self._arrays.items()}
        self._batch = Batch(self._layout, self.worlds, fields, replies)
        return self._batch

    def _require_received(self) -> None:
        if self._in_flight:
            raise ShoalError(
                "a step is in flight: call receive() first", grpc.StatusCode.FAILED_PRECONDITION
            )

    def _drop_parts(self) -> None:
        self._batch, self._in_flight = None, False
        while self._parts:
            self._parts.pop().stream.close()

    def _check_actions(self, actions: ArrayLike) -> Floats:
        """The server checks too, but by then the other parts would have stepped."""
        batch = self.batch
        given = np.asarray(actions)
        shape = self._action_shape
        if given.shape != shape and (*given.shape, 1) != shape:
            raise ShoalError(
                f"actions has the shape {given.shape}; expected {shape}: worlds, agents, parts"
            )
        values = given.astype(np.float32, copy=False).reshape(shape)
        whole = given.dtype.kind in "iub" or self._continuous
        low, high = self._allowed_by_all
        # Finding the extremes by their places is the quicker on few values. It finds NaN too.
        if whole and low <= values.item(values.argmin()) and values.item(values.argmax()) <= high:
            return values
        allowed = (values >= self._low) & (values <= self._high)
        if not whole:
            allowed &= (values == np.floor(values)) | ~self._discrete
        if allowed.all():
            return values
        for world, agent, index in np.argwhere(~allowed & batch.running[:, None, None])[:1]:
            part = self.spec.actions[index]
            raise ShoalError(
                f"world {world}, agent {self.agents[agent]}: action {part.name} is "
                f"{values[world, agent, index]:.9g}; allowed: "
                f"{'a whole number from ' if part.choices else ''}"
                f"{self._low[0, index]:g} to {self._high[0, index]:g}"
            )
        return values

    def _share_out(self, starts: Starts | None) -> list[pb.Starts | None]:
        """Each part's share of `starts`, if it has any."""
        if starts is None:
            return [None] * len(self._parts)
        worlds = np.asarray(starts.worlds)
        if worlds.dtype == np.bool_ and worlds.shape == (self.worlds,):
            worlds = np.flatnonzero(worlds)
        elif worlds.size and not (
            worlds.ndim == 1
            and worlds.dtype.kind in "iu"
            and 0 <= worlds.min() <= worlds.max() < self.worlds
            and len(np.unique(worlds)) == len(worlds)
        ):
            raise ShoalError(
                f"starts.worlds must be {self.worlds} flags, or distinct numbers in "
                f"[0, {self.worlds})"
            )
        seeds, episodes = (
            None if column is None else np.broadcast_to(np.array(column, np.uint64), worlds.shape)
            for column in (starts.seeds, starts.episodes)
        )
        shares = []
        for part in self._parts:
            inside = (worlds >= part.worlds.start) & (worlds < part.worlds.stop)
            share = pb.Starts(
                worlds=(worlds[inside] - part.worlds.start).tolist(),
                seeds=None if seeds is None else seeds[inside].tolist(),
                episodes=None if episodes is None else episodes[inside].tolist(),
            )
            shares.append(share if share.worlds else None)
        return shares


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _layout(
    spec: Spec,
    seats: Names,
    fields: Names | None,
    final_fields: Names | None,
    reward_components: bool,
) -> Layout:
    if not seats:
        raise ShoalError("no seat is left for Python to drive")
    if fields is None:
        fields = ["observation", "action_mask"] if spec.masks_actions else ["observation"]
    if final_fields is None:
        final_fields = ["observation"]
    return Layout(spec, _listed(seats), _listed(fields), _listed(final_fields), reward_components)


def _first_worlds(layout: Layout, worlds: int, servers: int) -> list[int]:
    """Where each part starts, and last where they end."""
    floats = sum(map(math.prod, layout.shapes.values()))
    by_size = round(4 * floats * worlds / servers / _BYTES_PER_PART)
    each = max(by_size, 2 if worlds // servers >= _WORLDS_WORTH_SPLITTING else 1)
    parts = min(min(each, _MOST_PARTS) * servers, worlds)
    unit = 16 if worlds // parts >= 64 else 1  # Whole SIMD vectors of worlds.
    return [worlds * part // parts // unit * unit for part in range(parts)] + [worlds]


def batch_env(
    scenario: str,
    worlds: int = 1,
    server: Servers = None,
    preset: str | None = None,
    *,
    seats: Names | None = None,
    built_ins: Mapping[str, str] | None = None,
    fields: Names | None = None,
    final_fields: Names | None = None,
    reward_components: bool = False,
    auto_reset: bool = True,
    digests: bool = False,
    label: str = "python",
    **options: object,
) -> BatchEnv:
    """Makes private worlds, spread over the servers.

    seats: those that the caller drives. By default, all agents that `built_ins` leaves.
    built_ins: the controllers of other seats, as {"blue": "admiral"}.
    fields: sent for every running world. By default the observation, and the mask if there is one.
    final_fields: sent for each episode as it ended. By default the observation.
    auto_reset: a finished world starts its next episode in the same step. Otherwise it rests.
    options: the scenario's own, as `shoal describe` lists them.
    """
    if not 1 <= operator.index(worlds) <= _MOST_PARTS << 20:
        raise ShoalError(f"worlds is {worlds}; allowed: 1 to {_MOST_PARTS << 20}")
    others = dict(built_ins or {})
    with contextlib.ExitStack() as undo:
        connections = [
            undo.enter_context(contextlib.closing(Connection(each)))
            for each in servers_or_private(server)
        ]
        task, spec = resolve_task(connections[0], scenario, preset, options)
        seats = spec.other_seats(others) if seats is None else seats
        layout = _layout(spec, seats, fields, final_fields, reward_components)
        if twice := set(layout.agents).intersection(sum(map(spec.agents_of, others), [])):
            raise ShoalError(f"{min(twice)} is both in seats and in built_ins")
        firsts = _first_worlds(layout, worlds, len(connections))

        def open_parts() -> list[Part]:
            plan = pb.CreateArenaRequest(
                task=task,
                seed=secrets.randbits(64),
                episode_stride=worlds,
                manual_reset=not auto_reset,
                built_ins=others,
                digests=digests,
            )
            parts = []
            for i, first in enumerate(firsts[:-1]):
                plan.first_episode, plan.worlds = first, firsts[i + 1] - first
                parts.append(Part.create(connections[i % len(connections)], layout, plan, label))
            return parts

        env = BatchEnv(connections, layout, open_parts)
        undo.pop_all()
    return env


def join(
    arena: str,
    seats: Names,
    server: Servers = None,
    *,
    take: bool = False,
    key: str | None = None,
    fields: Names | None = None,
    final_fields: Names | None = None,
    reward_components: bool = False,
    label: str = "python",
) -> BatchEnv:
    """Takes seats in a shared arena. Start from `env.batch`; `reset` would reset it for everyone.

    take: replace whoever holds the seats.
    key: the arena's owner key. By default, the one that the `shoal` command would use.
    """
    connection = Connection((named_servers(server) or [DEFAULT_ADDRESS])[0])
    with contextlib.ExitStack() as undo:
        undo.callback(connection.close)
        info = connection.call(pb.Request(inspect_arena={"arena": arena})).inspect_arena
        layout = _layout(Spec(info.spec), seats, fields, final_fields, reward_components)
        key = connection.find_key(arena) if key is None else key
        privileged = any(field.privileged for field in layout.fields + layout.final_fields)
        request = pb.JoinRequest(
            arena=arena,
            seats=layout.subscriptions(label),
            owner_key=key if take or privileged or info.is_private else "",
            take=take,
        )
        env = BatchEnv(
            [connection], layout, lambda: [Part(Stream(connection), layout, 0, request, key)]
        )
        env._take([env._parts[0].reply])
        undo.pop_all()
    return env
