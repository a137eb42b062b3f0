"""`daps serve`."""

import json
import logging
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from daps import storage
from daps.discovery import Address, ServerFiles
from daps.errors import DapsError

_REPLY_SECONDS = 60


def _listen_request(arguments: Namespace) -> dict[str, Any] | None:
    if arguments.http is None:
        if arguments.project or arguments.imports:
            raise DapsError("--project and --import go only with --http")
        return None
    from daps.library.modules import SearchPath, not_built
    from daps.project import Project

    # Only this process has the user's `PATH` and `LEAN_PATH`, and a terminal for the errors.
    project = Project.find(arguments.project or ".")
    for module in arguments.imports or project.modules():
        if not Path(SearchPath(project.search_path).olean(module)).exists():
            raise not_built(module)
    return {
        "port": arguments.http,
        "folder": str(project.folder),
        "has_lake": project.has_lake,
        "search_path": list(project.search_path),
        "source_path": list(project.source_path),
        "imports": arguments.imports,
    }


def _listen(address: Address, request: dict[str, Any]) -> str:
    from daps.server.protocol import Connection

    with Connection(address, _REPLY_SECONDS) as connection:
        return str(connection.request("listen", **request)["url"])


def serve(arguments: Namespace) -> int:
    files, http = ServerFiles(storage.home()), _listen_request(arguments)
    if arguments.team and files.is_running():
        raise DapsError("a server is running already. Run `daps stop`, and then this again")
    if arguments.detach or (http and files.is_running()):
        model = ("--model", arguments.model) if arguments.model else ()
        team = ("--team", str(arguments.team)) if arguments.team else ()
        options = ("--idle", str(arguments.idle), "--device", arguments.device, *model, *team)
        was_running = files.is_running()
        address = files.ensure_running(options)
        report: dict[str, object] = {"pid": address.pid, "started": not was_running}
        text = f"The server is running {'already ' * was_running}(process {address.pid})."
        if http:
            report["url"] = url = _listen(address, http)
            text += f" It answers for {http['folder']} at {url} until `daps stop`."
        print(json.dumps(report) if arguments.json else text)
        return 0
    # NumPy's threads would only spin beside Lean's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from daps.rank.model import DEFAULT_MODEL
    from daps.server.loop import serve

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("daps").setLevel(logging.INFO)
    # The thread that answers gets its turn soon, however busy indexing keeps the interpreter.
    sys.setswitchinterval(0.0005)
    model_name = arguments.model or DEFAULT_MODEL
    serve(files, model_name, arguments.device, arguments.idle, http, arguments.team)
    # Shards are written atomically, so indexing threads need not finish.
    os._exit(0)
