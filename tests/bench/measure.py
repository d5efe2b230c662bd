"""What the benchmarks share: programs, servers, rounds and tables."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import shoal

BIN = Path(os.environ["SHOAL_BIN"])
CARTPOLE = BIN.parent / "cartpole/cartpole-server"
CORES = len(os.sched_getaffinity(0))


@dataclass
class Effort:
    seconds: float = 0.5  # Of one measurement.
    rounds: int = 3


effort = Effort()


def output(program: str, *arguments: object) -> str:
    """Of one of the build's programs."""
    done = subprocess.run([BIN / program, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{program} {arguments}: {done.stderr}")
    return done.stdout


def command(*arguments: object) -> Any:
    return json.loads(output("shoal", *arguments, "--json"))


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def rate_of(action: Callable[[], object]) -> float:
    """Calls a second, after a warm-up."""
    for duration in (effort.seconds / 10, effort.seconds):
        calls, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < duration:
            action()
            calls += 1
    return calls / elapsed


class Rounds(list[float]):
    @property
    def median(self) -> float:
        return statistics.median(self)

    def __format__(self, spec: str) -> str:
        return f"{show(self.median)} ({show(min(self))} to {show(max(self))})"


def in_turns(measures: Sequence[Callable[[], float]], rounds: int = 0) -> list[Rounds]:
    """Takes each measure once a round, so that all meet the same machine."""
    taken = [[measure() for measure in measures] for _ in range(rounds or effort.rounds)]
    return [Rounds(column) for column in zip(*taken, strict=True)]


def best[Key](measures: Mapping[Key, Callable[[], float]]) -> Key:
    """That of the highest figure, in one try of each."""
    return max(measures, key=lambda key: measures[key]())


def show(value: float) -> str:
    """To three figures."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, a row as soon as it is known."""
    print("|", " | ".join(heading), "|\n|" + " --- |" * len(heading))
    for row in rows:
        cells = (show(cell) if isinstance(cell, float) else f"{cell}" for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
    print()


@dataclass
class Server:
    address: str
    pid: int

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


@contextlib.contextmanager
def serving(*program: object) -> Iterator[Server]:
    """A server on loopback TCP, which ends when its standard input closes."""
    words = [*map(str, program or [BIN / "shoal-server"]), "--child", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        yield Server(child.stdout.readline().split()[-1], child.pid)


def bench(scenario: str, *flags: object) -> Any:
    return command("bench", scenario, "--seconds", effort.seconds, *flags)


def python_rate(scenario: str, worlds: int, server: Server, **options: Any) -> float:
    """World steps a second through `step`, reading what `shoal bench` receives.

    The actions are random, and drawn beforehand, as they are for the peers.
    """
    team = next(iter(shoal.describe(scenario, server.address).teams))
    with shoal.batch_env(scenario, worlds, server.address, seats=team, **options) as env:
        low, high = env.spec.action_bounds()
        rng = np.random.default_rng(0)
        shape = (max(8, min(256, 2**18 // worlds)), worlds, len(env.agents), len(low))
        draws: Any = rng.uniform(low, high, shape).astype(np.float32)
        if env.spec.actions[0].choices:
            draws = rng.integers(low.astype(int), high.astype(int) + 1, shape).astype(np.int32)
        order = iter(rng.integers(len(draws), size=10**6).tolist())

        def step() -> object:
            batch = env.step(draws[next(order)])
            ended = batch.terminated | batch.truncated
            return batch.observation, batch.rewards, ended.any() and batch.ended.fields

        env.reset(seed=0)
        return worlds * rate_of(step)
