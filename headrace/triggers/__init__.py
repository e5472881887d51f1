"""The kinds of trigger, one module each. `base` is what they are written against, and `registry` lists them."""
