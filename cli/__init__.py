"""The `headrace` command, the embedded Temporal server, and the wiring of all parts."""
