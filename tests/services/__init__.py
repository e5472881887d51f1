"""Tests against real outside servers. `make test-services` runs them, and they install and start what they need."""
