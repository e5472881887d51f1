"""The `headrace` command, the embedded Temporal server, and the wiring of all parts."""

from cli.search_path import prefer_ours

prefer_ours()
