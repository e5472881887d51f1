"""Outgoing HTTP: the client, its messages, and the guard of addresses."""
