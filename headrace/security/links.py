"""Signed links with which an approver decides a suspension."""

from dataclasses import astuple, dataclass
from datetime import UTC, datetime

from itsdangerous import BadData

from headrace.engine.records import Suspension
from headrace.errors import HeadraceError, NotFoundError
from headrace.security.keyring import Keyring


@dataclass(frozen=True)
class Invitation:
    suspension_id: str
    approver: str
    expires: float


class Links:
    def __init__(self, public_url: str, keyring: Keyring) -> None:
        self._public_url = public_url
        self._signer = keyring.signer("approval")

    def make(self, suspension: Suspension, approver: str) -> str:
        expires = suspension.create_time.timestamp() + suspension.pause.expire_after
        token = self._signer.dumps(astuple(Invitation(suspension.id, approver, round(expires, 3))))
        return f"{self._public_url}/approvals/{token}"

    def read(self, token: str) -> Invitation:
        try:
            invitation = Invitation(*self._signer.loads(token))
        except BadData:
            raise NotFoundError("This link is not valid. Check that it was copied whole.") from None
        if invitation.expires < datetime.now(UTC).timestamp():
            raise HeadraceError("This link has expired.", 410)
        return invitation
