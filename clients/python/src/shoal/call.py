"""A bidirectional gRPC call that is driven on the caller's thread.

grpcio's own streams send on one helper thread and receive on another. Those hand-overs take a fifth
of a step, and a send waits until the caller lets go of the interpreter. So this uses the layer
beneath them, as grpcio's blocking unary calls do. That layer is not public, which is why
pyproject.toml bounds grpcio's version.
"""

import os
from collections.abc import Sequence
from typing import Any

import grpc
from grpc._cython import cygrpc  # type: ignore[attr-defined]


class Call:
    """Each message sent gets one answer. It is for one thread at a time."""

    def __init__(self, channel: grpc.Channel, method: str, metadata: Sequence[tuple[str, str]]):
        self._process = os.getpid()
        self._status = cygrpc.ReceiveStatusOnClientOperation(0)
        self._answer: Any = None
        operations = (
            cygrpc.SendInitialMetadataOperation(metadata, 0),
            cygrpc.ReceiveInitialMetadataOperation(0),
            self._status,
        )
        batches = [((operation,), operation) for operation in operations]
        core = channel._channel  # type: ignore[attr-defined]
        self._call = core.segregated_call(0, method.encode(), None, None, metadata, None, batches)
        self._due = len(batches)

    def send(self, message: bytes) -> None:
        """Returns at once."""
        answer = self._answer = cygrpc.ReceiveMessageOperation(0)
        if self._due and self._call.operate(
            (cygrpc.SendMessageOperation(message, 0), answer), answer
        ):
            self._due += 1

    def receive(self) -> bytes | None:
        """The answer, or None if the call has ended."""
        answer, self._answer = self._answer, None  # So that an idle call keeps no message.
        while self._due:
            if self._next() is answer:
                message: bytes | None = answer.message()
                return message
        return None

    def end(self) -> str:
        """Waits for the end, and says why it came."""
        while self._due:
            self._next()
        return self._status.details() or "it ended the stream"

    def cancel(self) -> None:
        if os.getpid() == self._process:  # After a fork, no thread would finish the operations.
            self._call.cancel(cygrpc.StatusCode.cancelled, "closed")
            self.end()

    def _next(self) -> Any:
        """Waits for a batch of operations, and gives its tag."""
        # The queue is freed after its last event, or by an interrupt, and must not be asked again.
        due, self._due = self._due, 0
        tag = self._call.next_event().tag
        self._due = due - 1
        return tag
