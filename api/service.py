"""How a route gets at the use cases."""

from typing import Annotated

from fastapi import Depends, Request

from headrace.service.use_cases import Service


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _service(request: Request) -> Service:
    """FastAPI would call a plain function on a thread."""
    return service_of(request)


UsesService = Annotated[Service, Depends(_service)]
