"""Channels and streams to servers."""

import ipaddress
import os
import re
import weakref
from collections.abc import Sequence
from pathlib import Path

import grpc

from shoal.call import Call
from shoal.errors import ShoalError
from shoal.program import Server
from shoal.v1 import gym_pb2 as pb

Servers = str | Server | Sequence[str | Server] | None

DEFAULT_ADDRESS = "127.0.0.1:50051"
_CONNECT_S = 5

# The same as the C++ client's, in proto/transport.h and clients/cpp/connection.cc.
_SETTINGS = {
    "grpc.max_receive_message_length": 128 << 20,
    "grpc.max_send_message_length": 128 << 20,
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 8 << 20,
    "grpc.http2.max_frame_size": (16 << 20) - 1,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.ping_timeout_ms": 10_000,
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.enable_channelz": 0,
    "grpc.enable_retries": 0,
    "grpc.use_local_subchannel_pool": 1,
}

_CODES = {code.value[0]: code for code in grpc.StatusCode}

# By process. All that name no server share one, for as long as any of them lasts.
_private: weakref.WeakValueDictionary[int, Server] = weakref.WeakValueDictionary()


def named_servers(server: Servers) -> list[str | Server]:
    """Those of the argument, or else those of SHOAL_SERVER."""
    if server is None:
        server = os.environ.get("SHOAL_SERVER", "")
    if isinstance(server, str):
        return [address.strip() for address in server.split(",") if address.strip()]
    return [server] if isinstance(server, Server) else list(server)


def address_of(server: str | Server) -> str:
    return server.address if isinstance(server, Server) else server


def servers_or_private(server: Servers) -> list[str | Server]:
    return named_servers(server) or [
        _private.get(os.getpid()) or _private.setdefault(os.getpid(), Server())
    ]


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or address.startswith("unix:")


def _credential(name: str, path: str | None = None) -> str | None:
    """The file at `path`, or else the one of that name in SHOAL_CREDENTIALS. Only the operator's
    credentials have a key."""
    folder = os.environ.get("SHOAL_CREDENTIALS")
    if not path and not folder:
        return None
    file = Path(path) if path else Path(folder or "", name)
    try:
        return file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        if name == "key":
            return None
        raise ShoalError(f"cannot read {file}: {error.strerror}") from None


def _secret(variable: str, name: str) -> str | None:
    return os.environ.get(variable) or _credential(name)


def parse_response(data: bytes) -> pb.Response:
    response = pb.Response.FromString(data)
    if response.HasField("error"):
        raise ShoalError(response.error.message, _CODES[response.error.code])
    return response


class Connection:
    """A channel to one server, which it keeps running if it is a private one."""

    def __init__(self, server: str | Server):
        self._server = server
        self.address = address_of(server)
        if not re.fullmatch(r"unix:.+|.+:\d+", self.address):
            raise ShoalError(f'the server is "{self.address}"; expected HOST:PORT or unix:PATH')
        settings = {**_SETTINGS, "grpc.enable_http_proxy": int(not _is_local(self.address))}
        authority = _credential("ca.pem", os.environ.get("SHOAL_CA"))
        token = _secret("SHOAL_TOKEN", "token")
        if authority and not self.address.startswith("unix:"):
            tls = grpc.ssl_channel_credentials(authority.encode())
            self.channel = grpc.secure_channel(self.address, tls, list(settings.items()))
        elif token and not _is_local(self.address):
            raise ShoalError(
                f"the token would travel to {self.address} unencrypted; "
                "set SHOAL_CREDENTIALS or SHOAL_CA too"
            )
        else:
            self.channel = grpc.insecure_channel(self.address, list(settings.items()))
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        try:
            self._list_arenas()
        except grpc.RpcError as error:
            self.channel.close()
            if error.code() == grpc.StatusCode.UNAUTHENTICATED:
                raise ShoalError(str(error.details()), error.code()) from None
            raise ShoalError(
                f"no server answers at {self.address}; start one with `shoal serve`, "
                "or if it uses TLS check SHOAL_CREDENTIALS and its --tls-name",
                grpc.StatusCode.UNAVAILABLE,
            ) from None

    def _list_arenas(self) -> pb.ListArenasReply:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        call = self.channel.unary_unary("/shoal.v1.Gym/ListArenas")
        reply = call(b"", timeout=_CONNECT_S, metadata=self.metadata, wait_for_ready=True)
        return pb.ListArenasReply.FromString(reply)

    def call(self, request: pb.Request) -> pb.Response:
        stream = Stream(self)
        try:
            return stream.call(request)
        finally:
            stream.close()

    def find_key(self, arena: str) -> str:
        """The key that the `shoal` command would use for `arena`, or an empty one."""
        if key := _secret("SHOAL_KEY", "key"):
            return key
        listing = self._list_arenas()
        local = _is_local(self.address)
        place = self.address.rpartition(":")[2] if local else self.address
        names = [f"arena-{each.instance}-{place}" for each in listing.arenas if each.name == arena]
        names += [f"server-{listing.server_instance}-{place}"] if local else []
        folder = Path(
            os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "shoal/keys"
        )
        paths = (folder / re.sub("[^A-Za-z0-9]", "-", name) for name in names)
        return next((path.read_text() for path in paths if path.is_file()), "")

    def close(self) -> None:
        self.channel.close()
        self._server = self.address


class Stream:
    """A session. The seats joined and the private arenas made on it end with it."""

    def __init__(self, connection: Connection):
        self._address = connection.address
        self._call = Call(connection.channel, "/shoal.v1.Gym/Session", connection.metadata)
        self.close = weakref.finalize(self, self._call.cancel)

    def send(self, request: bytes) -> None:
        self._call.send(request)

    def receive(self) -> bytes:
        """The next response, not yet parsed."""
        response = self._call.receive()
        if response is None:
            raise ShoalError(
                f"lost the server at {self._address}: {self._call.end()}",
                grpc.StatusCode.UNAVAILABLE,
            )
        return response

    def call(self, request: pb.Request) -> pb.Response:
        self.send(request.SerializeToString())
        return parse_response(self.receive())
