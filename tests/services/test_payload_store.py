import fsspec
from temporalio.api.common.v1 import Payload
from temporalio.converter import StorageDriverStoreContext, StorageDriverWorkflowInfo

from headrace.temporal.payloads import PayloadStore
from tests.services.s3 import S3Server


async def test_a_sweep_on_s3_sees_what_other_processes_have_stored_since_the_last(monkeypatch):
    asked = []

    async def is_retained(execution_id):
        asked.append(execution_id)
        return execution_id == "kept"

    with S3Server() as s3:
        monkeypatch.setitem(fsspec.config.conf, "s3", s3.options)
        store = PayloadStore(f"s3://{s3.bucket}/values")
        kept = StorageDriverStoreContext(target=StorageDriverWorkflowInfo(namespace="default", id="kept"))
        await store.store(kept, [Payload(data=b"value")])
        assert await store.sweep(-60, is_retained) == 0
        s3.client.put_object(Bucket=s3.bucket, Key="values/forgotten/value", Body=b"value")
        assert (await store.sweep(-60, is_retained), asked) == (1, ["kept", "forgotten", "kept"])
        left = s3.client.list_objects_v2(Bucket=s3.bucket, Prefix="values/")["Contents"]
        assert [item["Key"].split("/")[1] for item in left] == ["kept"]
