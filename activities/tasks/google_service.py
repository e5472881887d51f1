"""Google-service tasks: one kind for each row of `google_catalogue`."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, create_model
from pydantic.alias_generators import to_snake

from activities.services import Services
from activities.tasks.base import Context
from activities.tasks.google_catalogue import SERVICES, ServiceMethod, build_request
from activities.tasks.parameters import AuthenticatedTask
from headrace.compiler.parameters import Json, Mark, TaskOutputs


class _GoogleService(AuthenticatedTask):
    method: ClassVar[ServiceMethod]

    class Outputs(TaskOutputs):
        response: Json
        """The API's reply."""

    async def run(self, context: Context, services: Services) -> None:
        given = self.model_dump(by_alias=True, exclude_none=True)
        request = build_request(self.method, given, services.settings.service_urls.get(self.method.service))
        request.headers.append(("Idempotency-Key", context.idempotency_key))
        reply = await services.credentials.send(self.profile, request)
        reply.raise_for_status()
        context.output("response", reply.text)


def _kind(name: str, method: ServiceMethod) -> type[_GoogleService]:
    fields: dict[str, Any] = {
        to_snake(key): (Annotated[Any, Mark.REQUIRED] if key in method.required else Any, Field(None, alias=key))
        for key in method.parameters
    }
    kind = create_model("".join(filter(str.isalnum, name)), __base__=_GoogleService, **fields)
    kind.names, kind.title, kind.method = (name,), name, method
    return kind


GOOGLE_SERVICES = [_kind(name, method) for name, method in SERVICES.items()]
