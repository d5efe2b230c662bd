"""Checks that a server under a 1 GB cap refuses what is too large, and counts what it accepts."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from rig import MIB, SHOAL, Player, RefusedError, Server, Stream, Verdicts, connect, create

from shoal.v1 import gym_pb2 as pb

CAP = ["prlimit", f"--data={10**9}"]
MOST_WORLDS = 1 << 20
BUDGET_MIB = 48
SLACK_MIB = 16  # Threads' stacks and scratch, and the code that a first step pages in.
REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED)

WIDE = {"region": "0,0 7650,0 7650,7650 0,7650"}
RANDOM = {"terrain": "random", "from": "random", "to": "random", "assignment": "hungarian"}
# The options that take the most memory, as far as they go together.
LARGEST: list[tuple[str, dict[str, str]]] = [
    ("search", {"auvs": "32", "max_decisions": "10000", "max_hidden_keep_outs": "64"}),
    ("search", WIDE | {"observation": "extended"}),
    ("swarm", {"followers": "32", "obstacles": "32", "observation": "extended"}),
    ("islands", {"boats": "20", "islands": "9"}),
    ("intent", {"auvs": "16"}),
    ("formation", RANDOM | {"width": "1024", "height": "1024", "uavs": "2"}),
    ("formation", RANDOM | {"width": "64", "height": "64", "uavs": "1024"}),
]


def creation(scenario: str, worlds: int = 1, **options: str) -> bytes:
    create: Any = {"task": {"scenario": scenario, "options": options}, "worlds": worlds}
    return pb.Request(create_arena=create).SerializeToString()


def repeated(call: int, entry: bytes) -> bytes:
    """A request of 120 MiB, whose `call` holds `entry` over and over."""
    body = pb.RestoreRequest(snapshots=[entry * (120 * MIB // len(entry))]).SerializeToString()
    return bytes([call << 3 | 2]) + body[1:]


def oversized() -> Iterator[tuple[str, bytes]]:
    yield "a billion worlds", creation("swarm", 10**9)
    for scenario in ("search", "swarm", "islands", "intent", "formation"):
        yield f"a million worlds of {scenario}", creation(scenario, MOST_WORLDS)
    for scenario, options in LARGEST:
        yield f"a million of {scenario} {options}", creation(scenario, MOST_WORLDS, **options)
    side = {"width": "2048", "height": "2048"}
    yield "a grid of 10^12 cells", creation("formation", width="1000000", height="1000000")
    yield "1,024 UAVs on the largest grid", creation("formation", 1, uavs="1024", **side)
    yield "1,000 of the largest grid", creation("formation", 1000, uavs="16", **side, **RANDOM)
    yield "a map that claims 10^18 cells", creation("formation", map="width 1000000000\nmap\n")
    yield "a map of 8 million lines", creation("formation", map=".\n" * (8 * MIB))
    yield (
        "a route of 4 million points",
        creation("swarm", waypoints="x_m,y_m\n" + "0,0\n9,9\n" * (2 * MIB - 1)),
    )
    yield (
        "a sea of 400 million cells",
        creation("search", region="0,0 20000,0 0,20000", cell_m="1", sonar_range_m="3"),
    )
    yield "a region of 4 million corners", creation("search", region="0,0 " * (4 * MIB))
    yield "a rule file of 16 MiB", creation("intent", behaviour="- a\n" * (4 * MIB))
    yield "an option of 100 MiB", creation("formation", map="." * (100 * MIB))
    yield "a message of 600 MiB", bytes(600 * MIB)
    yield "60 million empty seats", repeated(pb.Request.JOIN_FIELD_NUMBER, b"\x12\x00")
    yield "60 million empty snapshots", repeated(pb.Request.RESTORE_FIELD_NUMBER, b"\x32\x00")


def refusal(server: Server, request: bytes) -> RefusedError | None:
    with connect(server.address) as channel:
        try:
            Stream(channel, timeout_s=60).send(request)
        except RefusedError as error:
            return error
    return None


def check_refusals(verdicts: Verdicts) -> None:
    for name, request in oversized():
        with Server(prefix=CAP) as server:
            began, idle_s = time.monotonic(), server.cpu_s()
            error = refusal(server, request)
            seconds = time.monotonic() - began
            cpu_s = server.cpu_s() - idle_s
            refused = error is not None and error.code in REFUSALS
            # One past the message limit is refused by its header. The wait is then the sender's own
            # copying, so the server is held to its CPU time.
            quick = cpu_s < 0.1 if len(request) > 128 * MIB else seconds < 1
            verdicts.add(
                refused and quick and refusal(server, creation("swarm")) is None,
                f"{name}: {seconds:.3f} s, {cpu_s:.2f} s of CPU, "
                f"peak {server.mib('VmHWM'):.0f} MiB: {str(error)[:120]}",
            )


def check_crowd(verdicts: Verdicts) -> None:
    """gRPC makes room by cutting off calls, the crowd's or a bystander's."""
    request = creation("formation", map="." * (100 * MIB))
    with Server(prefix=CAP) as server, ThreadPoolExecutor(13) as pool:

        def evaluate() -> str:
            flags = ["--seat=lawnmower", "--episodes=60000", f"--server={server.address}", "--json"]
            done = subprocess.run([SHOAL, "eval", "search", *flags], capture_output=True, text=True)
            return done.stderr if done.returncode else json.loads(done.stdout)["digest"]

        undisturbed = evaluate()
        bystander = pool.submit(evaluate)
        time.sleep(0.3)
        errors = list(pool.map(lambda _: refusal(server, request), range(12)))
        ended = all(
            each and each.code in (*REFUSALS, grpc.StatusCode.UNAVAILABLE) for each in errors
        )
        peak = server.mib("VmHWM")
        verdicts.add(ended and peak > 0, f"12 messages of 100 MiB at once: peak {peak:.0f} MiB")
        verdicts.add(refusal(server, creation("swarm")) is None, "a newcomer straight after those")
        digest = bystander.result()
        verdicts.add(digest == undisturbed and digest.isalnum(), f"a bystander's digest: {digest}")


def check_count(verdicts: Verdicts, scenario: str, options: dict[str, str], built_in: str) -> None:
    """Fills two thirds of a budget, by the server's count, and sees what that really takes."""
    with Server("--max-memory-mib", str(BUDGET_MIB), prefix=CAP) as server:
        stream = Stream(connect(server.address), timeout_s=120)
        task = {"scenario": scenario, "options": options}
        teams = stream.call(describe_scenario=task).describe_scenario.spec.teams
        request: Any = {"task": task, "built_ins": {team.name: built_in for team in teams}}
        name = f"{scenario} {options or ''} under {built_in}"
        before = server.mib()
        worlds = MOST_WORLDS
        while True:
            try:
                arena = create(stream, worlds=worlds, **request)
                break
            except RefusedError as error:
                counted = re.search(r"would take (\d+) MiB", str(error))
                if not counted or worlds == 1:
                    return verdicts.add(error.code in REFUSALS, f"{name}: refused: {error}")
                worlds = max(1, worlds * BUDGET_MIB * 2 // 3 // int(counted[1]))
        player = Player(stream, arena)
        player.step()
        player.step()
        taken = server.mib("VmHWM") - before
        verdicts.add(
            taken <= BUDGET_MIB + SLACK_MIB, f"{name}: {worlds} worlds took {taken:.0f} MiB"
        )


def main() -> int:
    verdicts = Verdicts()
    check_refusals(verdicts)
    check_crowd(verdicts)
    with Server() as server:
        scenarios = Stream(connect(server.address)).call(list_scenarios={}).list_scenarios.scenarios
    for scenario in scenarios:
        name = scenario.name.rpartition("-")[0]
        for options in [{}, *(largest for owner, largest in LARGEST if owner == name)]:
            for built_in in scenario.controllers:
                check_count(verdicts, name, options, built_in.name)
    return verdicts.finish()


if __name__ == "__main__":
    sys.exit(main())
