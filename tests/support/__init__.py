"""Real servers for the tests, and short ways to write documents."""
