"""Google's Application Integration API. Any project and location are accepted and echoed."""
