"""A host's secret, and which team a user has joined. Nothing here is read from a project."""

import json
import secrets
from pathlib import Path

from daps.discovery import Address
from daps.errors import DapsError
from daps.storage import records_folder, write_atomically


def _kept(home: Path, name: str) -> Path:
    """Beside the records, where a system that empties its caches leaves it alone."""
    return records_folder(home).with_name(name)


def host_secret(home: Path) -> str:
    """It is made when it is first asked for."""
    path = _kept(home, "team.secret")
    if not path.exists():
        write_atomically(path, secrets.token_hex(32).encode())
    return checked_secret(path.read_text(encoding="utf-8-sig"), f"the content of {path}")


def checked_secret(text: str, origin: str) -> str:
    if len(secret := text.strip()) != 64 or secret.strip("0123456789abcdef"):
        raise DapsError(f"{origin} is not a team's secret, which has 64 hexadecimal digits")
    return secret


def joined(home: Path) -> Address | None:
    """This machine's end of the tunnel to the team's server."""
    path = _kept(home, "team.json")
    try:
        match json.loads(path.read_bytes()):
            case {"port": int(port), "secret": str(secret)} if 0 < port < 1 << 16:
                return Address(port, secret, 0)
    except FileNotFoundError:
        return None
    except ValueError:
        pass
    raise DapsError(f"{path} is damaged. Run `daps team join` again, or `daps team leave`")


def join(home: Path, address: Address) -> None:
    content = json.dumps({"port": address.port, "secret": address.secret})
    write_atomically(_kept(home, "team.json"), content.encode())


def leave(home: Path) -> bool:
    """Whether a team had been joined."""
    was_member = (path := _kept(home, "team.json")).exists()
    path.unlink(missing_ok=True)
    return was_member
