"""A small client of Lean's language server, for the benchmarks and the tests."""

import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


class Editor:
    """Holds unsaved text, as an editor does. Nothing is written to disk."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        capabilities: Mapping[str, object] | None = None,
    ) -> None:
        self._folder = folder
        self._process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._requests = 0
        self._versions: dict[str, int] = {}
        self._diagnostics: dict[str, list[dict[str, Any]]] = {}
        features = {
            "capabilities": capabilities or {},
            "initializationOptions": {"hasWidgets": True},
        }
        self.server = self.request("initialize", {"rootUri": folder.as_uri(), **features})
        self.notify("initialized", {})

    def uri(self, name: str) -> str:
        return (self._folder / name).as_uri()

    def _send(self, message: Mapping[str, object]) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def notify(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: object) -> Any:
        assert self._process.stdout
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params})
        while header := self._process.stdout.readline():
            self._process.stdout.readline()
            message = json.loads(self._process.stdout.read(int(header.split(b":")[1])))
            if message.get("method") == "textDocument/publishDiagnostics":
                self._diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]
            elif "method" not in message and message["id"] == self._requests:
                if "error" in message:
                    raise RuntimeError(message["error"])
                return message.get("result")
        raise RuntimeError("the language server exited")

    def type(self, name: str, text: str) -> None:
        """Opens a file with this text, or replaces its text."""
        version = self._versions[name] = self._versions.get(name, 0) + 1
        document = {"uri": self.uri(name), "version": version}
        if version == 1:
            opened = document | {"languageId": "lean4", "text": text}
            self.notify("textDocument/didOpen", {"textDocument": opened})
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.notify("textDocument/didChange", change)

    def close(self, name: str) -> None:
        del self._versions[name]
        self.notify("textDocument/didClose", {"textDocument": {"uri": self.uri(name)}})

    def diagnostics(self, name: str) -> list[dict[str, Any]]:
        """Waits until Lean is done with the file's latest text."""
        document = {"uri": self.uri(name), "version": self._versions[name]}
        self.request("textDocument/waitForDiagnostics", document)
        return sorted(self._diagnostics[self.uri(name)], key=lambda d: d["range"]["start"]["line"])

    def diagnostics_so_far(self, name: str) -> list[dict[str, Any]]:
        """Waits until the file has any, while Lean may still be at work on it."""
        while not self._diagnostics.get(self.uri(name)):
            self.request("$/lean/rpc/connect", {"uri": self.uri(name)})
            time.sleep(0.05)
        return self._diagnostics[self.uri(name)]

    def __enter__(self) -> Editor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.request("shutdown", None)
        self._send({"method": "exit"})
        self._process.communicate(timeout=30)


def edit_applied(text: str, workspace_edit: Mapping[str, Any]) -> str:
    """What an editor makes of the text. It counts columns in UTF-16."""
    (edit,) = workspace_edit["documentChanges"][0]["edits"]
    lines = text.split("\n")

    def offset(place: Mapping[str, int]) -> int:
        left = lines[place["line"]].encode("utf-16-le")[: 2 * place["character"]]
        return sum(len(line) + 1 for line in lines[: place["line"]]) + len(left.decode("utf-16-le"))

    start, end = offset(edit["range"]["start"]), offset(edit["range"]["end"])
    return f"{text[:start]}{edit['newText']}{text[end:]}"
