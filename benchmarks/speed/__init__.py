"""Headrace against hand-written Temporal, an empty workflow and DBOS. `make bench` runs it."""
