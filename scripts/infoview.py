"""Takes a picture of Lean's real infoview at a place in a file, and can click in it.

Needs `npm`, `lake` and `chromium` on PATH, and fonts with Lean's symbols (on Debian,
fonts-dejavu-core and fonts-noto-core).
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import Error, Page, sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))
from lsp import Editor

PACKAGE = "@leanprover/infoview@0.12.0"
# The infoview reads the wire format off the server's capabilities, so it must be asked for.
CAPABILITIES = {"lean": {"rpcWireFormat": "v1", "silentDiagnosticSupport": True}}
# Chromium would call its maker's hosts otherwise.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def site() -> Iterator[str]:
    """Serves the page on loopback. The package bundles what it depends on, React included."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pack = ["npm", "pack", "--prefer-offline", "--loglevel=error", PACKAGE]
        subprocess.run(pack, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        shutil.unpack_archive(next(folder.glob("*.tgz")), folder, filter="data")
        shutil.copy(Path(__file__).with_suffix(".html"), folder / "index.html")
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=name)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}/"
            server.shutdown()


@contextmanager
def browser_page(chromium: str, width: int, dark: bool) -> Iterator[Page]:
    """Fails at the end if the page had errors, or if it never showed what was waited for."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page(
            viewport={"width": width, "height": 800},
            device_scale_factor=2,
            color_scheme="dark" if dark else "light",
        )
        page.set_default_timeout(60_000)
        errors: list[str] = []
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
        # What a widget throws while it renders is caught by React, which only logs it.
        page.on("console", lambda log: errors.append(log.text) if log.type == "error" else None)
        try:
            yield page
        except Error as error:
            errors.append(error.message)
        if errors:
            sys.exit("\n".join([*dict.fromkeys(errors), "The page says:", page.inner_text("body")]))


def relay(editor: Editor, method: str, params: object) -> dict[str, Any]:
    """Hands an error over as data, because the infoview acts on its code."""
    try:
        return {"result": editor.request(method, params)}
    except RuntimeError as error:
        return {"error": error.args[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="the folder of a Lake project")
    parser.add_argument("file", help="a Lean file, relative to the project")
    parser.add_argument("line", type=int, help="counted from 1")
    parser.add_argument("column", type=int, help="counted from 1")
    parser.add_argument("out", type=Path, help="the PNG file to write")
    parser.add_argument("--wait-for", metavar="TEXT", help="wait until this text is visible")
    parser.add_argument("--click", metavar="TEXT", help="then click it, and print the edits")
    parser.add_argument("--fold", metavar="TEXT", help="first fold the section with this title")
    parser.add_argument("--dark", action="store_true", help="use VS Code's dark theme")
    parser.add_argument("--width", type=int, default=640, metavar="N", help="in CSS pixels")
    args = parser.parse_args()

    for program in ("npm", "lake", "chromium"):
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    project = args.project.resolve()
    if not (project / args.file).is_file():
        parser.error(f"there is no file {project / args.file}")
    text = (project / args.file).read_text(encoding="utf-8")
    lines = text.split("\n")
    if not (0 < args.line <= len(lines) and 0 < args.column <= len(lines[args.line - 1]) + 1):
        parser.error(f"{args.file} has no position {args.line}:{args.column}")
    # The protocol counts UTF-16 units, and a letter such as 𝕜 takes two.
    character = len(lines[args.line - 1][: args.column - 1].encode("utf-16-le")) // 2
    cursor = {"line": args.line - 1, "character": character}

    with site() as url, Editor(["lake", "serve"], project, os.environ, CAPABILITIES) as editor:
        editor.type(args.file, text)
        state = [editor.server, editor.uri(args.file), cursor, editor.diagnostics(args.file)]
        with browser_page(str(shutil.which("chromium")), args.width, args.dark) as page:
            page.expose_function("request", lambda method, params: relay(editor, method, params))
            page.expose_function("notify", lambda method, params: editor.notify(method, params))
            page.goto(url)
            page.evaluate("state => start(...state)", state)
            if args.wait_for:
                page.get_by_text(args.wait_for).filter(visible=True).first.wait_for()
            page.evaluate("settle()")
            if args.fold:
                page.get_by_text(args.fold).first.click()
            page.locator("#root").screenshot(path=args.out)
            if args.click:
                # Prefer the whole text, so that `add_comm` does not hit `Nat.add_comm`.
                exact = page.get_by_text(args.click, exact=True).filter(visible=True)
                partly = page.get_by_text(args.click).filter(visible=True)
                (exact if exact.count() else partly).first.click()
                page.evaluate("settle()")
                print(json.dumps(page.evaluate("edits"), ensure_ascii=False))


if __name__ == "__main__":
    main()
