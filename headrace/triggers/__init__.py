"""The kinds of trigger, one module each."""
