"""Prints the tables of docs/performance.md. `tests/bench/run` sets it up and calls it."""

import argparse
import os
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import commands
import peers
import ppo
import stepping
from measure import CORES, effort

BENCHMARKS = {
    each.__name__: each
    for each in (
        peers.throughput,
        peers.latency,
        ppo.ppo,
        stepping.sizes,
        stepping.large,
        stepping.ceilings,
        stepping.threads,
        commands.learners,
        commands.evaluation,
        commands.snapshots,
        commands.recordings,
        commands.watching,
        commands.start_up,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "tests/bench/run",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"{name:12}{each.__doc__}" for name, each in BENCHMARKS.items()),
    )
    parser.add_argument(
        "names", nargs="*", choices=BENCHMARKS, metavar="NAME", help="all by default"
    )
    parser.add_argument("--seconds", type=float, default=effort.seconds, help="of one measurement")
    parser.add_argument("--rounds", type=int, default=effort.rounds)
    flags = parser.parse_args()
    effort.seconds, effort.rounds = flags.seconds, flags.rounds

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    packages = ("envpool", "vmas", "dm-env-rpc", "stable-baselines3", "torch", "grpcio")
    print(
        f"{CORES} cores of {processor};", ", ".join(f"{name} {version(name)}" for name in packages)
    )
    with tempfile.TemporaryDirectory() as keys:
        os.environ["XDG_STATE_HOME"] = keys
        for name in flags.names or BENCHMARKS:
            print(f"\n## {name}\n\n{BENCHMARKS[name].__doc__}\n", flush=True)
            BENCHMARKS[name]()


if __name__ == "__main__":
    main()
