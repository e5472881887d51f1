"""Fires events while parts of Headrace are taken away, and has a ledger say whether anything was lost."""
