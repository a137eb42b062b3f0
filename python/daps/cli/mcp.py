"""`daps mcp`."""

from argparse import Namespace

from daps.agents import server
from daps.client import Client


def mcp(arguments: Namespace) -> int:
    with Client(arguments.project) as client:
        server(client).run()
    return 0
