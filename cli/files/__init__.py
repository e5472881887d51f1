"""Finding and reading the files that a command names, and writing files for the user."""
