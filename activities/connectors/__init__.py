"""Connectors: what a Connectors task does on the system that its connection is bound to."""
