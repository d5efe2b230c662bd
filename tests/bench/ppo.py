"""PPO on CartPole, until the likeliest actions earn a mean return of 475 over 100 episodes.

Both sides are checked every 1,024 steps, off the clock. As a program, it only makes a
Stable-Baselines3 model, which times that library's start-up.
"""

import csv
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from measure import CARTPOLE, Rounds, command, effort, in_turns, seconds_of, serving, table
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

GOAL, EPISODES, CHECK_STEPS, MOST_STEPS = 475, 100, 1024, 61_440

# The worlds, and the arguments. A second thread only slows networks this small.
SETTINGS: dict[str, tuple[int, dict[str, Any]]] = {
    "defaults": (1, {}),
    # RL Baselines3 Zoo's for CartPole-v1, at the rates that its schedules start from.
    "zoo": (
        8,
        dict(
            n_steps=32, batch_size=256, n_epochs=20, learning_rate=1e-3, gamma=0.98, gae_lambda=0.8
        ),
    ),
    # The best of a random search on seeds above 100, which is how Shoal's set was found too.
    "tuned": (
        16,
        dict(
            n_steps=64, batch_size=512, n_epochs=4, learning_rate=0.024, gamma=0.98, clip_range=0.4
        ),
    ),
}

Run = tuple[float, float, float]  # Steps, seconds of training, and seconds of the whole program.
FAILED: Run = (math.inf, math.inf, math.inf)


def make_model(settings: str, seed: int) -> PPO:
    torch.set_num_threads(1)
    worlds, arguments = SETTINGS[settings]
    env = make_vec_env("CartPole-v1", worlds, seed=seed)
    return PPO("MlpPolicy", env, seed=seed, device="cpu", **arguments)


def mean_return(model: PPO) -> float:
    env = gymnasium.make_vec("CartPole-v1", EPISODES, "vector_entry_point")
    seen, _ = env.reset(seed=10**6)
    standing, total = np.ones(EPISODES, bool), 0
    while standing.any():
        seen, _, fell, timed_out, _ = env.step(model.predict(seen, deterministic=True)[0])
        total += int(standing.sum())
        standing &= ~(fell | timed_out)
    return total / EPISODES


def their_run(settings: str, seed: int, start_up_s: float) -> Run:
    model, training_s = make_model(settings, seed), 0.0
    while model.num_timesteps < MOST_STEPS:
        training_s += seconds_of(partial(model.learn, CHECK_STEPS, reset_num_timesteps=False))
        if mean_return(model) >= GOAL:
            return model.num_timesteps, training_s, start_up_s + training_s
    return FAILED


def our_run(seed: int) -> Run:
    """A run is repeatable, so a first one finds the step, and a second is timed up to it."""
    with tempfile.TemporaryDirectory() as folder:

        def train(name: str, steps: int, every: int, episodes: int) -> Any:
            with serving(CARTPOLE) as server:
                return command(
                    *f"train mappo cartpole --hp-set cartpole --threads 1 --seed {seed}".split(),
                    *(f"--server={server.address}", f"--out={folder}/{name}", f"--steps={steps}"),
                    *(f"--hp=validation_steps={every}", f"--hp=validation_episodes={episodes}"),
                )

        train("checked", MOST_STEPS, CHECK_STEPS, EPISODES)
        points = csv.DictReader(Path(folder, "checked/curves.csv").read_text().splitlines())
        returns = (point for point in points if point["curve"] == "validation/return")
        steps = next((int(point["step"]) for point in returns if float(point["value"]) >= GOAL), 0)
        if not steps:
            return FAILED
        start = time.perf_counter()
        training_s = train("timed", steps, 0, 0)["seconds"]
        return steps, training_s, time.perf_counter() - start


def ppo() -> None:
    """PPO's time to learn CartPole, beside Stable-Baselines3."""
    seeds = range(1, 3 * effort.rounds + 1)

    def summary(runs: list[Run]) -> list[Rounds]:
        return [Rounds(column) for column in zip(*runs, strict=True)]

    def rows() -> Iterator[list[object]]:
        ours = summary([our_run(seed) for seed in seeds])
        yield ["Shoal", *ours, "", ""]
        start = partial(subprocess.run, [sys.executable, __file__], check=True)
        (start_up,) = in_turns([partial(seconds_of, start)])
        for settings in SETTINGS:
            theirs = summary([their_run(settings, seed, start_up.median) for seed in seeds])
            ratios = (theirs[i].median / ours[i].median for i in (1, 2))
            yield [f"Stable-Baselines3, {settings}", *theirs, *ratios]

    table(
        [
            "Learner",
            "Steps",
            "Seconds of training",
            "With start-up",
            "Shoal's training is faster by",
            "With start-up",
        ],
        rows(),
    )


if __name__ == "__main__":
    make_model("defaults", seed=0)
