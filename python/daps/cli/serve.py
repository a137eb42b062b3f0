"""`daps serve`."""

import json
import logging
import os
import sys
from argparse import Namespace

from daps import storage
from daps.server.discovery import ServerFiles


def serve(arguments: Namespace) -> int:
    files = ServerFiles(storage.home())
    if arguments.detach:
        model = ("--model", arguments.model) if arguments.model else ()
        options = ("--idle", str(arguments.idle), "--device", arguments.device, *model)
        was_running = files.is_running()
        pid = files.ensure_running(options).pid
        text = f"The server is running {'already ' * was_running}(process {pid})."
        print(json.dumps({"pid": pid, "started": not was_running}) if arguments.json else text)
        return 0
    # NumPy's threads would only spin beside Lean's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from daps.rank.model import DEFAULT_MODEL
    from daps.server.loop import serve

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("daps").setLevel(logging.INFO)
    # The thread that answers gets its turn soon, however busy indexing keeps the interpreter.
    sys.setswitchinterval(0.0005)
    serve(files, arguments.model or DEFAULT_MODEL, arguments.device, arguments.idle)
    # Shards are written atomically, so indexing threads need not finish.
    os._exit(0)
