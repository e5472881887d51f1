"""The processes that `serve`, `api` and `worker` start, and the wiring of their parts."""
