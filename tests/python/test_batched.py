import copy
import gc
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, random_actions, run

import shoal
from shoal import connection, memory, wire
from shoal.v1 import gym_pb2 as pb


def arrays(batch):
    ended = batch.ended
    flags = [batch.running, batch.terminated, batch.truncated, batch.began, batch.seeds]
    endings = [ended.worlds, ended.episodes, ended.digests, ended.metrics, ended.fields]
    return [batch.fields, batch.rewards, batch.reward_components, *flags, *endings]


def play(env, steps=12):
    rng = np.random.default_rng(0)
    yield env.reset(seed=4)
    for _ in range(steps):
        yield env.step(random_actions(env.spec, rng, env.worlds, len(env.agents)))


def test_arrays_stay_valid_and_are_the_callers(server):
    with shoal.batch_env("search", 600, server, reward_components=True) as env:
        kept = [(batch, copy.deepcopy(arrays(batch))) for batch in play(env)]
        unread = list(play(env))
    for (batch, then), late in zip(kept, unread, strict=True):
        np.testing.assert_equal(arrays(batch), then)
        np.testing.assert_equal(arrays(late), then)
        assert batch.observation.flags.writeable and batch.observation.flags.aligned
    assert sum(len(batch.ended) for batch, _ in kept) > 100


@pytest.mark.parametrize("auto_reset", [True, False])
def test_parts_servers_and_seats_change_nothing(server, auto_reset):
    fields = ["observation", "state"]
    settings = {"fields": fields, "final_fields": fields, "auto_reset": auto_reset, "digests": True}
    with shoal.Server() as second:
        whole = shoal.batch_env("search", 41, server, **settings)
        split = shoal.batch_env(
            "search", 41, [server, second, server], seats=["auvs.0", "auvs.1-2"], **settings
        )
        for one, other in zip(play(whole), play(split), strict=True):
            other.seeds = other.seeds[:, :1]
            np.testing.assert_equal(arrays(one), arrays(other))
            assert not one.observation[~one.running].any()
    assert one.running.all() == auto_reset


def test_a_reset_of_some_worlds_leaves_the_others(server):
    env = shoal.batch_env("swarm", 4, [server, server], fields="state")
    first, *_, before = play(env, 2)
    after = env.reset(starts=shoal.Starts([1], seeds=4, episodes=3))
    assert after.began.tolist() == [False, True, False, False]
    np.testing.assert_equal(after["state"][1], first["state"][3])
    np.testing.assert_equal(after["state"][[0, 2, 3]], before["state"][[0, 2, 3]])
    assert not after.rewards.any() and len(after.ended) == 0


def test_a_step_in_two_halves_is_the_same_step(server):
    env = shoal.batch_env("swarm", 3, server)
    _, expected = play(env, 1)
    actions = random_actions(env.spec, np.random.default_rng(0), 3, 4)
    env.send(actions)
    env.reset(seed=4)  # It waits for that step, and drops it.
    env.send(actions)
    with pytest.raises(shoal.ShoalError, match="in flight"):
        env.send(actions)
    np.testing.assert_equal(arrays(env.receive()), arrays(expected))


@pytest.mark.parametrize("bad", [np.nan, -1, 1.5, 5, 2**32])
def test_a_bad_action_steps_no_part(server, bad):
    env = shoal.batch_env("formation", 4, [server, server], max_steps=1)
    env.reset()
    actions = np.zeros((4, 5), type(bad))
    actions[3, 2] = bad
    with pytest.raises(shoal.ShoalError, match="world 3, agent uavs_2: action move is"):
        env.step(actions)
    assert env.step(np.zeros((4, 5))).ended.episodes.tolist() == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scenario": "serch"}, 'did you mean "search"'),
        ({"sonar_range": 3}, 'did you mean "sonar_range_m"'),
        ({"auvs": 0}, "auvs"),
        ({"worlds": 0}, "worlds is 0"),
        ({"fields": ["observations"]}, 'did you mean "observation"'),
        ({"seats": "auvs.3"}, "agents 0 to 2"),
        ({"seats": ["auvs.0-1", "auvs.1"]}, "overlap"),
        ({"seats": "auvs", "built_ins": {"auvs.1": "greedy"}}, "auvs_1 is both"),
        ({"built_ins": {"auvs": "greedy"}}, "no seat is left"),
        ({"built_ins": {"auvs.0": "gredy"}}, 'did you mean "greedy"'),
        ({"server": "nowhere"}, "HOST:PORT"),
    ],
)
def test_mistakes_are_named(server, arguments, message):
    with pytest.raises(shoal.ShoalError, match=message):
        shoal.batch_env(**{"scenario": "search", "server": server, **arguments})


def test_options_take_python_values_and_files(server, tmp_path):
    spec = shoal.describe("formation", server, from_="column", from_at=(4, 9), uavs=np.int64(3))
    assert [spec.options[name] for name in ("from", "from_at", "uavs")] == ["column", "4,9", "3"]
    assert shoal.describe("search", server, stop_on_find=False).options["stop_on_find"] == "false"
    route = tmp_path / "route.csv"
    route.write_bytes(b"\xef\xbb\xbfx_m,y_m\r\n0,0\r\n300,0\r\n")
    assert (
        shoal.describe("swarm", server, waypoints=route).options["waypoints"].encode()
        == route.read_bytes()
    )
    route.write_text("")
    with pytest.raises(shoal.ShoalError, match="route.csv is empty"):
        shoal.describe("swarm", server, waypoints=route)


def test_features_are_found_by_name(server):
    batch = shoal.batch_env("swarm", 2, server, fields=["observation", "state"]).reset()
    assert batch.feature("sonar").shape == (2, 4)
    headings = batch.feature("follower_heading", "state")
    np.testing.assert_allclose(np.linalg.norm(headings, axis=-1), np.ones((2, 4)), atol=1e-5)


def test_a_reset_recovers_from_an_interrupt(server, monkeypatch):
    def interrupt(stream):
        raise KeyboardInterrupt

    env = shoal.batch_env("search", 2, server)
    expected = env.reset(seed=1).observation
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(connection.Stream, "receive", interrupt)
        env.step(np.zeros((2, 3)))
    with pytest.raises(shoal.ShoalError, match="call reset"):
        env.step(np.zeros((2, 3)))
    np.testing.assert_equal(env.reset(seed=1).observation, expected)


def test_ctrl_c_ends_a_wait_and_frees_the_seat(server):
    run(
        BUILD / "bin/shoal",
        "arena",
        "create",
        "stuck",
        "islands",
        "--wait-for=blue",
        "--server",
        server.address,
    )
    env = shoal.join("stuck", "red", server)
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        env.step(np.zeros((1, 6)))
    env.close()
    assert shoal.join("stuck", "red", server, take=True).batch.running.all()


def test_stepping_starts_no_python_thread(server):
    threads = threading.active_count()
    with shoal.batch_env("search", 2, server) as env:
        env.reset()
        env.send(np.zeros((2, 3)))
        assert threading.active_count() == threads
        assert env.receive().stepped


def test_a_large_array_is_used_again_only_once_no_view_of_it_is_left():
    arrays = memory.Arrays((2, 2**22))
    corner = arrays.take()[:1, :1]
    place = corner.ctypes.data
    other = arrays.take()
    assert other.ctypes.data != place and other.flags.writeable
    del corner
    assert arrays.take().ctypes.data == place


def test_a_lost_server_is_reported():
    with shoal.Server() as doomed:
        env = shoal.batch_env("search", 1, doomed)
        env.reset()
    with pytest.raises(shoal.ShoalError, match="lost the server"):
        env.step(np.zeros((1, 3)))


def test_the_private_server_is_shared_and_goes_with_its_last_user():
    one, other = shoal.batch_env("search"), shoal.batch_env("swarm")
    socket = Path(connection._private[os.getpid()].address.removeprefix("unix:"))
    one.close()
    assert other.reset().running.all() and socket.exists()
    del other
    gc.collect()
    assert not socket.parent.exists()


def test_the_reader_agrees_with_protobuf_and_skips_what_it_does_not_know():
    rng = np.random.default_rng(0)
    sizes = [[0, 31, 32], [5000, 0, 1]]
    seats = [{"fields": [rng.bytes(4 * n) for n in each], "seeds": [2**63, 1]} for each in sizes]
    reply = pb.StepReply(step=2**40, seats=seats, running=b"\1\0", drivers=["a=b"])
    unknown = b"\xa1\x06" + bytes(8) + b"\xad\x06" + bytes(4)
    read = wire.read_reply(unknown + reply.SerializeToString())
    for fields, seat, expected in zip(read.fields, read.rest.seats, reply.seats, strict=True):
        assert [bytes(rows) for rows in fields] == expected.fields
        assert seat.seeds == expected.seeds
    assert (read.rest.step, read.rest.running, read.rest.drivers) == (2**40, b"\1\0", ["a=b"])
