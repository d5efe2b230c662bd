"""Shoal beside its peers. Each peer first tries several settings, and is then timed at its best."""

import itertools
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import dm_env_server
import envpool
import grpc
import numpy as np
import qmix
import torch
import vmas
from dm_env_rpc.v1 import connection, tensor_utils
from dm_env_rpc.v1 import dm_env_rpc_pb2 as pb
from measure import (
    CARTPOLE,
    CORES,
    Rounds,
    Server,
    bench,
    best,
    effort,
    in_turns,
    output,
    python_rate,
    rate_of,
    serving,
    table,
)

import shoal

Row = list[object]
THREADS = sorted({1, CORES})


def compare(
    work: str,
    peer: str,
    theirs: Callable[[], float],
    ours: Callable[[], float],
    micros: bool = False,
) -> Row:
    """Both give a rate. With `micros` it is shown as the microseconds that each takes."""
    pair = in_turns([theirs, ours], 2 * effort.rounds + 1)
    ratios = Rounds(mine / other for other, mine in zip(*pair, strict=True))
    shown = [Rounds(1e6 / rate for rate in rates) for rates in pair] if micros else pair
    return [work, peer, *shown, ratios]


def envpool_rate(worlds: int, batch: int, threads: int) -> float:
    warnings.filterwarnings("ignore", ".*precision lowered")  # Of its own bounds.
    env = envpool.make_gymnasium(
        "CartPole-v1", num_envs=worlds, batch_size=batch, num_threads=threads
    )
    env.async_reset()
    actions = itertools.cycle(np.random.default_rng(0).integers(0, 2, (256, batch), np.int32))
    rate = batch * rate_of(lambda: env.send(next(actions), env.recv()[-1]["env_id"]))
    env.close()
    return rate


def beside_envpool(server: Server) -> Row:
    theirs = {
        (worlds, batch, threads): partial(envpool_rate, worlds, batch, threads)
        for worlds in (256, 1024, 4096)
        for batch in (worlds // 2, worlds)
        for threads in THREADS
    }
    ours = {n: partial(python_rate, "cartpole", n, server) for n in (4096, 16384, 65536)}
    key, worlds = best(theirs), best(ours)
    peer = "EnvPool: {:,} worlds, batches of {:,}, threads {}".format(*key)
    return compare(f"CartPole from Python, {worlds:,} worlds", peer, theirs[key], ours[worlds])


def vmas_rate(task: str, worlds: int, threads: int) -> float:
    torch.set_num_threads(threads)
    with torch.no_grad():
        env = vmas.make_env(task, num_envs=worlds, device="cpu", seed=0)
        actions = [env.get_random_action(agent) for agent in env.agents]
        return worlds * rate_of(lambda: env.step(actions))


def beside_vmas(scenario: str, task: str, server: Server) -> Iterator[Row]:
    theirs = {
        (worlds, threads): partial(vmas_rate, task, worlds, threads)
        for worlds in (2048, 8192, 32768)
        for threads in THREADS
    }
    key = best(theirs)
    peer = "VMAS `{}`: {:,} worlds, threads {}".format(task, *key)
    worlds = bench(scenario)["worlds"]
    yield compare(
        f"{scenario} from C++, {worlds:,} worlds",
        peer,
        theirs[key],
        lambda: bench(scenario)["world_steps_per_s"],
    )
    yield compare(
        f"{scenario} from Python",
        "The same",
        theirs[key],
        partial(python_rate, scenario, worlds, server),
    )


def dm_env_rate(server: Server) -> float:
    with grpc.insecure_channel(server.address) as channel:
        stream = connection.Connection(channel)
        actions = itertools.cycle(np.random.default_rng(0).integers(0, 2, 1000).tolist())
        wanted = [dm_env_server.OBSERVATION, dm_env_server.REWARD]

        def step() -> object:
            action = {dm_env_server.ACTION: tensor_utils.pack_tensor(next(actions))}
            reply = stream.send(pb.StepRequest(actions=action, requested_observations=wanted))
            return [
                tensor_utils.unpack_tensor(reply.observations[uid]) for uid in wanted
            ], reply.state

        return rate_of(step)


def one_world_rate(server: Server) -> float:
    with shoal.batch_env("cartpole", 1, server.address) as env:
        actions = itertools.cycle(np.random.default_rng(0).integers(0, 2, (1000, 1, 1)))
        env.reset(seed=0)

        def step() -> object:
            batch = env.step(next(actions))
            return batch.observation, batch.rewards, batch.terminated

        return rate_of(step)


def beside_dm_env_rpc(server: Server) -> Row:
    program = [sys.executable, Path(dm_env_server.__file__)]
    with serving(*program, "threads") as threads, serving(*program, "asyncio") as asyncio:
        theirs = {
            "threads": partial(dm_env_rate, threads),
            "asyncio": partial(dm_env_rate, asyncio),
        }
        kind = best(theirs)
        peer = f"A Python dm_env_rpc server on {kind}"
        return compare(
            "One CartPole world from Python",
            peer,
            theirs[kind],
            partial(one_world_rate, server),
            micros=True,
        )


class WholeSequenceAgent(qmix.Agent):  # type: ignore[misc]
    """With torch.nn.GRU over whole episodes, where the reference has a loop over GRUCell."""

    def __init__(self, sizes: qmix.Sizes) -> None:
        super().__init__(sizes)
        self.gru = torch.nn.GRU(sizes.hidden, sizes.hidden)

    def forward(self, inputs: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
        rows = self.input(inputs).relu().transpose(0, 1).flatten(1, 2)
        states, _ = self.gru(rows, start.flatten(0, 1)[None])
        return self.output(states).unflatten(1, start.shape[:2]).transpose(0, 1)


def pytorch_rate(layer: str, threads: int) -> float:
    torch.set_num_threads(threads)
    sizes = qmix.Sizes(agents=3, inputs=169, state=160, hidden=64, parts=[5], mixer=32, hypernet=64)
    data = qmix.draw_episodes(sizes, steps=[50] * 32, terminated=[False] * 32)
    with mock.patch.object(qmix, "Agent", WholeSequenceAgent if layer == "GRU" else qmix.Agent):
        trainer = qmix.Trainer(sizes, "qmix")
    return rate_of(lambda: (trainer.differentiate(data), trainer.descend()))


def update_rate() -> float:
    flags = [f"filter=/qmix/{min(CORES, 2)}", f"min_time={effort.seconds}s", "format=json"]
    report = json.loads(output("qmix_bench", *(f"--benchmark_{flag}" for flag in flags)))
    return 1000 / float(report["benchmarks"][0]["real_time"])


def beside_pytorch() -> Row:
    theirs = {
        key: partial(pytorch_rate, *key) for key in itertools.product(("GRU", "GRUCell"), THREADS)
    }
    key = best(theirs)
    peer = "PyTorch with `{}`, threads {}".format(*key)
    return compare("One QMIX update", peer, theirs[key], update_rate, micros=True)


def throughput() -> None:
    """World steps a second, beside EnvPool and VMAS."""

    def rows(server: Server) -> Iterator[Row]:
        yield beside_envpool(server)
        for scenario, task in (
            ("search", "sampling"),
            ("islands", "discovery"),
            ("swarm", "flocking"),
        ):
            yield from beside_vmas(scenario, task, server)

    with serving(CARTPOLE) as server:
        table(["Work", "Peer", "Its steps a second", "Shoal's", "Times faster"], rows(server))


def latency() -> None:
    """One step beside dm_env_rpc, and one update beside PyTorch."""
    with serving(CARTPOLE) as server:
        rows = [beside_dm_env_rpc(server), beside_pytorch()]
    table(["Work", "Peer", "Its µs", "Shoal's", "Times faster"], rows)
