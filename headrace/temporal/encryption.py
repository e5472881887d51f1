"""Optional encryption of everything that Temporal stores for us."""

from collections.abc import Sequence

from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec

from headrace.security.keyring import Keyring

ENCODING = b"binary/encrypted"


class Encryption(PayloadCodec):
    """It decrypts even when it is not enabled, so that the setting can be turned off again."""

    def __init__(self, keyring: Keyring, enabled: bool) -> None:
        self.enabled = enabled
        self._keyring = keyring

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        if not self.enabled:
            return list(payloads)
        sealed = (self._keyring.encrypt(payload.SerializeToString(deterministic=True)) for payload in payloads)
        return [Payload(metadata={"encoding": ENCODING}, data=data) for data in sealed]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [
            Payload.FromString(self._keyring.decrypt(item.data)) if item.metadata.get("encoding") == ENCODING else item
            for item in payloads
        ]
