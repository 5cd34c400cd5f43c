"""What carries messages between the client and a server."""

from typing import Any, Protocol

from adlc.model.errors import ServerError

Message = dict[str, Any]


class Closed(ServerError):
    """The server is gone."""


class Unreachable(Closed):
    """Nothing listens at the server's address. A server that is still starting may do so soon."""


class Unauthorized(ServerError):
    """The server wants a credential before it says anything."""


class Oversized(ServerError):
    """A message from the server is past the limit on size or nesting, and was discarded."""


class Transport(Protocol):
    def send(self, message: Message) -> None:
        """Start delivering a JSON-RPC message, without waiting for the server to read it."""

    def receive(self, timeout: float) -> Message | None:
        """The next message, or None after `timeout` seconds. Raises `Closed` or `Oversized`."""

    def close(self) -> None:
        """Let go of the server. Closing twice is harmless."""
