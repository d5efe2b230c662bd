"""A plain Python dm_env_rpc server around Gymnasium's CartPole, which only steps.

Its first argument is `threads` or `asyncio`. It ends when its standard input closes.
"""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from dm_env_rpc.v1 import dm_env_rpc_pb2 as pb
from dm_env_rpc.v1 import dm_env_rpc_pb2_grpc as service
from dm_env_rpc.v1.tensor_utils import pack_tensor, unpack_tensor
from gymnasium.envs.classic_control import CartPoleEnv

ACTION, OBSERVATION, REWARD = 1, 1, 2


class CartPole:
    def __init__(self) -> None:
        self._env: Any = CartPoleEnv()
        self._env.reset(seed=0)

    def step(self, request: Any) -> Any:
        seen, reward, ended, *_ = self._env.step(int(unpack_tensor(request.step.actions[ACTION])))
        if ended:
            self._env.reset()
        observations = {OBSERVATION: pack_tensor(seen), REWARD: pack_tensor(reward)}
        state = pb.TERMINATED if ended else pb.RUNNING
        return pb.EnvironmentResponse(step={"state": state, "observations": observations})


class Threaded(CartPole):
    def Process(self, requests: Iterator[Any], context: object) -> Iterator[Any]:
        return map(self.step, requests)


class Asynchronous(CartPole):
    async def Process(self, requests: AsyncIterator[Any], context: object) -> AsyncIterator[Any]:
        async for request in requests:
            yield self.step(request)


def bind(server: grpc.Server | grpc.aio.Server, servicer: CartPole) -> str:
    service.add_EnvironmentServicer_to_server(servicer, server)
    return f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"


def serve_on_threads() -> None:
    server = grpc.server(ThreadPoolExecutor(1))
    address = bind(server, Threaded())
    server.start()
    print(address, flush=True)
    sys.stdin.read()
    server.stop(0)


async def serve_on_asyncio() -> None:
    server = grpc.aio.server()
    address = bind(server, Asynchronous())
    await server.start()
    print(address, flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await server.stop(0)


if __name__ == "__main__":
    serve_on_threads() if sys.argv[1] == "threads" else asyncio.run(serve_on_asyncio())
