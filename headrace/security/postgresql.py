"""The TLS mode of a connection to PostgreSQL, be it the store's or a flow's."""

import os
from collections.abc import Mapping


def verifying(settings: Mapping[str, object]) -> dict[str, str]:
    """What makes `sslrootcert` count. By default, libpq answers a refused certificate by going on in clear."""
    mode = settings.get("sslmode", os.environ.get("PGSSLMODE", "prefer"))
    has_authority = settings.get("sslrootcert") not in (None, "", "system")  # The last demands verify-full by itself.
    return {"sslmode": "verify-ca"} if has_authority and mode in ("allow", "prefer", "require") else {}
