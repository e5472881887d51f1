"""Measurements against a real server on loopback. Run each as `python -m benchmarks.NAME`."""
