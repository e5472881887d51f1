import os
from pathlib import Path

from temporalio.api.common.v1 import Payload
from temporalio.converter import StorageDriverStoreContext, StorageDriverWorkflowInfo

from headrace.temporal.payloads import PayloadStore


async def test_a_file_is_flushed_before_it_has_its_name_and_its_folders_after(tmp_path, monkeypatch):
    flushed, fsync = [], os.fsync

    def note(descriptor):
        fsync(descriptor)
        named = [path for path in tmp_path.glob("run/*") if not path.suffix]
        flushed.append((os.fstat(descriptor).st_ino, bool(named)))

    monkeypatch.setattr(os, "fsync", note)
    context = StorageDriverStoreContext(target=StorageDriverWorkflowInfo(namespace="default", id="run"))
    (claim,) = await PayloadStore(str(tmp_path)).store(context, [Payload(data=b"value")])
    file = Path(tmp_path, claim.claim_data["key"])
    assert flushed == [(path.stat().st_ino, path != file) for path in (file, file.parent, tmp_path)]
