"""What `make record` runs, so that its histories can be kept.

A scenario is a function `(server, stub)` in a module of this package. It gives its integrations names that no other
scenario uses, and asserts enough to show that the run went the way that it is there for.
"""

import inspect
import pkgutil
from importlib import import_module


def scenarios():
    """By name, such as `graphs.joins`."""
    found = {}
    for item in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{item.name}")
        for name, value in vars(module).items():
            if inspect.isfunction(value) and list(inspect.signature(value).parameters) == ["server", "stub"]:
                found[f"{item.name}.{name}"] = value
    return found
