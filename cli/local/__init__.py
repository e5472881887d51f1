"""The work of the commands that need no server."""
