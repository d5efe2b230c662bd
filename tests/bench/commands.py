"""Everything but stepping: learners, evaluation, stored data and start-up."""

import contextlib
import itertools
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import BIN, command, effort, in_turns, output, seconds_of, serving, show, table
from stepping import scenarios

import shoal

Row = list[object]

LEARNERS = [
    *(f"{name} search" for name in ("sac-qmix", "qmix", "vdn", "dqn", "ippo")),
    *(f"mappo {name}" for name in ("search", "swarm", "islands", "intent", "formation")),
    "hcae swarm",
    "gft islands",
    "haql formation --preset cluttered",
    "q-learning formation --preset cluttered",
    *(
        f"cbir intent --hp missions=300 --hp model={name}"
        for name in ("rescnn", "cnn", "lstm", "gan", "mlp")
    ),
]
# Enough for about a second under a quick controller.
EPISODES = {
    "search": 20_000,
    "swarm": 2_000,
    "islands": 5_000,
    "intent": 1_000,
    "formation": 20_000,
}


def learners() -> None:
    """Every learner with its defaults, for a few seconds and with no validation."""

    def row(flags: str) -> Row:
        with tempfile.TemporaryDirectory() as folder:
            validation = (
                [] if "cbir" in flags else ["--hp=validation_episodes=0", "--hp=validation_steps=0"]
            )
            run = command(
                "train",
                *flags.split(),
                *validation,
                "--out",
                folder,
                "--seconds",
                6 * effort.seconds,
            )
        steps = "" if "cbir" in flags else run["world_steps"] / run["seconds"]
        return [f"`{flags}`", steps, run["updates"] / run["seconds"], float(run["update_ms"])]

    table(
        ["`shoal train`", "World steps a second", "Updates a second", "An update's ms"],
        map(row, LEARNERS),
    )


def evaluation() -> None:
    """`eval` with every controller, start-up included."""

    def rate(scenario: str, controller: str, *flags: str) -> str:
        start = time.perf_counter()
        result = command(
            "eval", scenario, "--seat", controller, "--episodes", EPISODES[scenario], *flags
        )
        steps = result["episodes"] * result["metrics"]["steps"]["mean"]
        return show(steps / (time.perf_counter() - start))

    def from_python(scenario: str) -> str:
        parts = len(shoal.describe(scenario).actions)
        start = time.perf_counter()
        result = shoal.evaluate(
            lambda batch: np.ones((batch.worlds, batch.agents, parts), int),
            scenario,
            episodes=EPISODES[scenario],
        )
        return show(EPISODES[scenario] * result.means["steps"] / (time.perf_counter() - start))

    def rows() -> Iterator[Row]:
        for scenario in scenarios():
            for name in command("describe", scenario)["controllers"]:
                in_server = "" if name.startswith("pretrained:") else rate(scenario, name)
                yield [scenario, f"`{name}`", in_server, rate(scenario, name, "--remote")]
            yield [scenario, "A Python function", "", from_python(scenario)]

    table(
        ["Scenario", "Controller", "World steps a second, in the server", "In the client"], rows()
    )


def snapshots() -> None:
    """Taking and restoring snapshots through the C++ client."""

    def row(scenario: str, worlds: int) -> Row:
        taken = [output("snapshot_bench", scenario, worlds).split() for _ in range(effort.rounds)]
        size, take_s, restore_s = np.median(np.array(taken, float), axis=0)
        return [scenario, f"{worlds:,}", size, worlds / take_s, worlds / restore_s]

    heading = ["Scenario", "Worlds", "Bytes each", "Taken a second", "Restored a second"]
    table(heading, itertools.starmap(row, itertools.product(scenarios(), (64, 16384))))


def recordings() -> None:
    """Recording under `random`, and each way to read a recording, start-up included."""

    def row(scenario: str, steps_wanted: int) -> Row:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "games.db")
            play = ["eval", scenario, "--seat=random"]
            episodes = max(1, round(steps_wanted / command(*play)["metrics"]["steps"]["mean"]))
            timed = [
                seconds_of(
                    partial(output, "shoal", *play, "--episodes", episodes, "--record", file)
                )
            ]
            steps = episodes * command(*play, "--episodes", episodes)["metrics"]["steps"]["mean"]

            def read() -> None:
                with shoal.Recording(file) as recording:
                    for each in recording.ids():
                        recording.episode(each)

            export = partial(output, "shoal", "export", file, "--force")
            timed.append(seconds_of(partial(output, "shoal", "replay", file, "--verify")))
            timed.append(seconds_of(partial(export, "--steps", f"--out={folder}/a.csv")))
            timed.append(seconds_of(read))
            others = [
                [f"--out={folder}/a.csv"],
                [f"--out={folder}/a.svg"],
                [f"--out={folder}/a.svg", "--animate"],
            ]
            return [
                scenario,
                steps,
                file.stat().st_size / steps,
                *(steps / seconds for seconds in timed),
                ", ".join(show(1000 * seconds_of(partial(export, *flags))) for flags in others),
            ]

    heading = [
        "Scenario",
        "World steps",
        "Bytes a step",
        "Recorded a second",
        "Verified",
        "To CSV",
        "Read in Python",
        "ms for the episodes' CSV, a picture, an animation",
    ]
    table(heading, itertools.starmap(row, itertools.product(scenarios(), (2_000, 40_000))))


def watching() -> None:
    """What recording everything and what a viewer cost a client that steps."""
    print("```", output("viewer_bench", "record", 4 * effort.seconds), sep="\n")
    # On one core, so that all of the viewer's time is taken from stepping.
    core = str(min(os.sched_getaffinity(0)))
    viewing = ["taskset", "-c", core, str(BIN / "viewer_bench"), "view", str(6 * effort.seconds)]
    print(subprocess.check_output(viewing, text=True), "```\n", sep="")


def start_up() -> None:
    """Each command with the least work that it can be given."""

    def until_it_speaks(line: str) -> bytes:
        with subprocess.Popen(
            [BIN / "shoal", *line.split()], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as child:
            assert child.stdout is not None
            said: bytes = child.stdout.readline()
            child.terminate()
        return said

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), serving() as server:
        count = itertools.count()
        lines = [
            "list",
            "describe search",
            "eval search --episodes 1 --record a.db",
            "eval search --episodes 1 --seat pretrained:qmix",
            "compare search lawnmower greedy --episodes 1",
            "train qmix search --steps 200 --hp validation_episodes=1 --out run{n}",
            "health --server {server}",
            "arena create a{n} islands --server {server}",
            "arena list --server {server}",
            "token init --secrets secrets{n}",
            "get a.db simulation",
            "replay a.db --verify",
            "export a.db --out {n}.csv",
            "plot runs=run* --out {n}.svg",
        ]
        waiting = [
            "serve --listen 127.0.0.1:0",
            "view islands",
            "attach duel red rush --server {server}",
        ]
        output("shoal", "arena", "create", "duel", "islands", "--server", server.address)

        def row(line: str) -> Row:
            def run() -> object:
                filled = line.format(n=next(count), server=server.address)
                return (
                    until_it_speaks(filled) if line in waiting else output("shoal", *filled.split())
                )

            (rounds,) = in_turns([lambda: 1000 * seconds_of(run)], 2 * effort.rounds + 1)
            return [f"`{re.sub(r' --(server|out|secrets|listen|hp) [^ ]+|{n}', '', line)}`", rounds]

        table(["`shoal`", "ms"], map(row, lines + waiting))
