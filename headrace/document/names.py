"""The names of integrations and connections."""


def short_name(resource: str) -> str:
    """The name by which `projects/P/locations/L/connections/NAME` is bound."""
    return resource.strip().rpartition("/")[2]
