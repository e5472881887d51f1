"""Integration documents: reading their text, and the model of Google's format."""
