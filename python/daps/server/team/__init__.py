"""One server for a team: its `host`, and the `relay` on each member's machine."""
