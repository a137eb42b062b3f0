"""A member's connections to the team's server, through the tunnel."""

from collections import deque
from contextlib import suppress

from daps.discovery import Address
from daps.errors import DapsError
from daps.library.shards import FORMAT
from daps.release import VERSION
from daps.server.protocol import Connection, Fields

# Both ends must make the same of a term and of a shard.
RELEASE = f"DAPS {VERSION} with shard format {FORMAT}"
_REPLY_SECONDS = 60
_SILENCES = ("timeout", "disconnected")


class Link:
    """Any thread may call it. Each new connection proves the server anew."""

    def __init__(self, address: Address) -> None:
        self._address, self.port = address, address.port
        self._idle: deque[Connection] = deque()

    def silence(self) -> DapsError:
        return DapsError(
            f"the team's server does not answer on port {self.port}. Check that it and the SSH "
            "tunnel are up, or run `daps team leave` to rank on this machine",
            "team",
        )

    def _connect(self) -> Connection:
        try:
            return Connection(self._address, _REPLY_SECONDS)
        except DapsError as error:
            if error.code in _SILENCES:
                raise self.silence() from None
            raise DapsError(
                f"the process on port {self.port} is no team's server with this secret and "
                "protocol. Run `daps team join` with its secret",
                "team",
            ) from None

    def _ask(self, connection: Connection, method: str, params: Fields) -> Fields:
        try:
            result = connection.request(method, **params, release=RELEASE)
        except DapsError as error:
            if error.code in _SILENCES:
                raise self.silence() from None
            # If the reply was unreadable it is closed, which the next request finds out.
            self._idle.append(connection)
            raise DapsError(f"the team's server says: {error}", error.code) from None
        self._idle.append(connection)
        return result

    def request(self, method: str, params: Fields) -> Fields:
        with suppress(IndexError):
            kept = self._idle.pop()
            try:
                return self._ask(kept, method, params)
            except DapsError as error:
                # The tunnel may have dropped and come back since that was last used.
                if error.code != "team":
                    raise
        return self._ask(self._connect(), method, params)
