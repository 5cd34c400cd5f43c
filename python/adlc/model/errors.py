"""Every error that adlc raises on purpose."""


class AdlcError(Exception):
    """The base of adlc's errors. Unless it is an `InputError`, it means "could not judge"."""


class InputError(AdlcError, ValueError):
    """An argument, a file or a command is wrong. The message names the place and the cause."""


class ProbeError(AdlcError):
    """A probe could not capture its state whole."""


class SnapshotError(ProbeError):
    """An entry could not be read, or the tree would not hold still."""

    def __init__(self, message: str, path: str | None = None) -> None:
        super().__init__(message)
        self.path = path


class LimitExceeded(ProbeError):
    """The state is past a bound. `limit` names the bound."""

    def __init__(self, message: str, limit: str | None = None) -> None:
        super().__init__(message)
        self.limit = limit


class ServerError(AdlcError):
    """The server could not be started, confined or spoken to."""


class NoSandbox(ServerError):
    """This system cannot confine the server, or cannot seal its network."""
