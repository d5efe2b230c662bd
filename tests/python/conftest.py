import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import shoal

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHOAL_BUILD", ROOT / "build"))
SCENARIOS = sorted(path.parent.name for path in ROOT.glob("envs/*/scenario.cc"))


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, as would its children, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for theirs in ("Setting the shape on a NumPy array", "Creating .*WeightUpdater"):
        config.addinivalue_line("filterwarnings", f"ignore:{theirs}:DeprecationWarning")


@pytest.fixture(scope="session", autouse=True)
def user(tmp_path_factory):
    """Keeps the tests away from the real user's keys, datasets and servers."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SHOAL_")]:
            patch.delenv(name)
        patch.setenv("SHOAL_BUILD", str(BUILD))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("MINARI_DATASETS_PATH", str(tmp_path_factory.mktemp("minari")))
        patch.setenv("SHOAL_BIN", str(BUILD / "bin/shoal"))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def server(user):
    with shoal.Server() as running:
        yield running


@pytest.fixture(params=SCENARIOS)
def scenario(request):
    return request.param


def run(*command, **settings):
    """The output of a command that must succeed."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cli(*arguments):
    return json.loads(run(BUILD / "bin/shoal", *arguments, "--json"))


def refusal(*arguments):
    done = subprocess.run([BUILD / "bin/shoal", *arguments], capture_output=True, text=True)
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stderr


def random_actions(spec, rng, *axes):
    low, high = spec.action_bounds()
    discrete = np.array([bool(part.choices) for part in spec.actions])
    values = rng.uniform(low, high + discrete, (*axes, len(low)))
    return np.where(discrete, np.floor(values), values).astype(np.float32)
