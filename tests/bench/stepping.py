"""Stepping at every size, and how near it comes to what the machine allows."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

from measure import (
    CORES,
    Rounds,
    Server,
    bench,
    best,
    effort,
    in_turns,
    output,
    python_rate,
    serving,
    show,
    table,
)

import shoal

Row = list[object]
WORLDS = (1, 64, 512, 4096, 40960)

# Ten times the usual agents and area, as far as the options go, and then the usual.
LARGE: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "search": ({"auvs": 30, "region": "0,0 1897,0 1897,1897 0,1897"}, {}),
    "swarm": ({"followers": 32}, {}),
    "islands": ({"boats": 20, "islands": 9}, {}),
    "intent": ({"auvs": 16}, {}),
    "formation": (
        {"preset": "shuffle", "uavs": 80, "width": 63, "height": 63},
        {"preset": "shuffle"},
    ),
}


def scenarios() -> list[str]:
    return [name.rpartition("-")[0] for name in shoal.scenarios()]


def served(scenario: str, worlds: int, server: Server, **options: Any) -> Any:
    flags = [
        f"--{name}={value}" if name == "preset" else f"--set={name}={value}"
        for name, value in options.items()
    ]
    return bench(scenario, "--worlds", worlds, "--server", server.address, *flags)


def cpp_rate(scenario: str, worlds: int, server: Server, **options: Any) -> float:
    return float(served(scenario, worlds, server, **options)["world_steps_per_s"])


def sizes() -> None:
    """Every scenario from 1 to 40,960 worlds, from C++ and from Python."""

    def rows() -> Iterator[Row]:
        for scenario in scenarios():
            with ExitStack() as stack:
                servers = [stack.enter_context(serving()) for _ in WORLDS]
                rounds = in_turns(
                    [
                        partial(rate, scenario, *each)
                        for each in zip(WORLDS, servers, strict=True)
                        for rate in (cpp_rate, python_rate)
                    ],
                    2 * effort.rounds + 1,
                )
                cpp, python = ([each.median for each in rounds[i::2]] for i in (0, 1))
                for worlds, server, *rates in zip(WORLDS, servers, cpp, python, strict=True):
                    shares = (
                        f"{rate / max(column):.0%}"
                        for rate, column in zip(rates, (cpp, python), strict=True)
                    )
                    yield [
                        scenario,
                        f"{worlds:,}",
                        *rates,
                        ", ".join(shares) if worlds > 512 else "",
                        server.peak_mb(),
                    ]

    table(["Scenario", "Worlds", "C++", "Python", "Of their best", "Server's peak MB"], rows())


def large() -> None:
    """64 worlds with ten times the usual agents and area."""

    def row(scenario: str, server: Server) -> Row:
        big, usual = (served(scenario, 64, server, **options) for options in LARGE[scenario])
        options, usual_options = LARGE[scenario]
        cpp, python, base = in_turns(
            [
                partial(cpp_rate, scenario, 64, server, **options),
                partial(python_rate, scenario, 64, server, **options),
                partial(cpp_rate, scenario, 64, server, **usual_options),
            ]
        )
        named = " ".join(f"{name}={value}" for name, value in options.items())
        growth = big["bytes_per_step"] / usual["bytes_per_step"]
        return [scenario, f"`{named}`", cpp.median, python.median, base.median / cpp.median, growth]

    with serving() as server:
        heading = [
            "Scenario",
            "Options",
            "C++",
            "Python",
            "Times a usual step's time",
            "Times its bytes",
        ]
        table(heading, (row(scenario, server) for scenario in LARGE))


def figure(program: str, *arguments: object) -> float:
    return float(output(program, *arguments, effort.seconds))


def ceilings() -> None:
    """The served speed beside the bare simulation and the bare transport."""
    shapes = {
        (size, streams): partial(lambda n, k: n * figure("transport_bench", n, k), size, streams)
        for size in (1 << 18, 1 << 20, 1 << 22)
        for streams in (2, 4)
    }
    transport = shapes[best(shapes)]

    def row(scenario: str) -> Row:
        usual = bench(scenario)
        simulate = partial(figure, "simulation_bench", scenario, usual["worlds"], CORES)
        rounds = in_turns([simulate, transport, lambda: bench(scenario)["world_steps_per_s"]])
        bare, bytes_per_s, rate = (each.median for each in rounds)
        carried = bytes_per_s / usual["bytes_per_step"]
        shares = f"{rate / min(bare, carried):.0%}", f"{rate / bare + rate / carried:.0%}"
        return [scenario, float(usual["bytes_per_step"]), bare, carried, rate, *shares]

    heading = ["Bytes a step", "Bare simulation", "Bare transport", "Served", "Of the slower"]
    table(["Scenario", *heading, "Of both in turn"], map(row, scenarios()))
    bare, step = in_turns(
        [
            partial(figure, "transport_bench", 0, 1),
            lambda: bench("search", "--worlds=1")["world_steps_per_s"],
        ]
    )
    print(
        f"A bare round trip takes {show(1e6 / bare.median)} µs,",
        f"and a step of one search world {show(1e6 / step.median)} µs.\n",
    )


def threads() -> None:
    """The worker pool on two threads beside one, and beside two processes that share nothing."""

    def row(scenario: str) -> Row:
        simulate = partial(figure, "simulation_bench", scenario)
        with ThreadPoolExecutor(2) as pair:
            one, *others = in_turns(
                [
                    partial(simulate, 4096, 1),
                    partial(simulate, 4096, 2),
                    lambda: sum(pair.map(simulate, (2048, 2048), (1, 1))),
                ],
                2 * effort.rounds + 1,
            )
        gains = (Rounds(b / a for a, b in zip(one, each, strict=True)) for each in others)
        return [scenario, one.median, *gains]

    heading = [
        "Scenario",
        "World steps a second on one thread",
        "Times that on two",
        "In two processes",
    ]
    table(heading, map(row, scenarios()))
