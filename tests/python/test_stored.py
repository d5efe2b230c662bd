"""What the first release wrote still opens. Never remake stored-v1.tar.xz; add another beside it.

It holds a tiny run of each learner, and a recording of two swarm episodes with their result file.
"""

import shutil

import pytest
from conftest import ROOT, cli

import shoal


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(ROOT / "tests/python/stored-v1.tar.xz", tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize(
    ("algorithm", "scenario", "counter"),
    [
        ("qmix", "formation", "world_steps"),
        ("mappo", "swarm", "world_steps"),
        ("haql", "formation", "world_steps"),
        ("hcae", "swarm", "world_steps"),
        ("gft", "islands", "world_steps"),
        ("cbir", "intent", "updates"),
    ],
)
def test_a_run_plays_and_resumes(stored, algorithm, scenario, counter):
    folder = stored / algorithm
    assert cli("eval", scenario, "--seat", folder, "--episodes=2")["episodes"] == 2
    resume = ["train", algorithm, "--out", folder, "--resume"]
    done = cli(*resume)[counter]
    assert cli(*resume, f"--steps={done + 1}")[counter] > done > 0


def test_a_recording_agrees_with_its_result_file(stored):
    result = shoal.Result.load(stored / "swarm.json")
    with shoal.Recording(stored / "swarm.db") as recording:
        total = sum(episode.rewards.sum() for episode in recording)
    assert total / 2 == pytest.approx(result.means["return"])
    assert cli("get", stored / "swarm.db", "simulation/scenario")["value"] == "swarm-v1"
