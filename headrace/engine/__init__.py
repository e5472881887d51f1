"""What a run does next. Nothing here has an effect or reads a clock of its own, so a history can rebuild it."""
