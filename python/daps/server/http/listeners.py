"""The HTTP ports that the server's owner has opened, each for one project."""

import logging
import threading
from pathlib import Path

from daps.project import Project
from daps.server.http.api import Api
from daps.server.http.web import WebServer
from daps.server.protocol import Fields, field
from daps.server.service import Service

_log = logging.getLogger(__name__)


class Listeners:
    def __init__(self, service: Service, turn: threading.Lock, home: Path) -> None:
        self._service, self._turn, self._home = service, turn, home
        self._servers: dict[int, WebServer] = {}
        self._projects: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._servers)

    def listen(self, params: Fields) -> Fields:
        """Opens a port, or gives an open one to another project."""
        project = Project(
            Path(field(params, "folder", str)),
            field(params, "has_lake", bool),
            tuple(field(params, "search_path", list)),
            tuple(field(params, "source_path", list)),
        )
        port, imports = field(params, "port", int), field(params, "imports", list)
        server = self._servers.get(port) or WebServer(port)
        numbers = self._home / "http" / str(server.port)
        api = Api(self._service, self._turn, project, imports, numbers)
        server.routes = api.routes
        if server.port not in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        self._servers[server.port], self._projects[server.url] = server, str(project.folder)
        _log.info("answering for %s at %s", project.folder, server.url)
        return {"url": server.url}

    def added_to(self, status: Fields) -> Fields:
        lines = [f"\nHTTP, with no login: {url} for {f}" for url, f in self._projects.items()]
        return status | {"http": self._projects, "summary": status["summary"] + "".join(lines)}

    def close(self) -> None:
        for server in self._servers.values():
            server.shutdown()
            server.server_close()
