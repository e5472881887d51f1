"""What tasks share within one worker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `headrace check` loads the kinds of task, and should not wait for Temporal and the store to load.
    from activities.auth import Credentials
    from activities.mail import Mailer
    from activities.scripts import ScriptPool
    from headrace.links import Links
    from headrace.operations import Operations
    from headrace.store.versions import Versions
    from headrace.temporal.executions import Executions


@dataclass(frozen=True)
class Services:
    versions: Versions
    executions: Executions
    credentials: Credentials
    mailer: Mailer
    scripts: ScriptPool
    links: Links
    operations: Operations
