"""The HTTP front end: Google's REST API, and our own routes."""
