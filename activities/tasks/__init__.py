"""The kinds of task, one module each, and what they share. `registry` lists them."""
