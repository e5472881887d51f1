"""Whether the server works, and where its Temporal is."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from api.access import Role, allow, anyone
from api.service import UsesService
from api.wire import JsonRoute

router = APIRouter(tags=["Server"], route_class=JsonRoute)


@router.get("/healthz")
@anyone
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
@anyone
async def ready(service: UsesService) -> dict[str, str]:
    """200 when an execution could run now, and otherwise 503."""
    await service.check_ready()
    return {"status": "ok"}


@router.get("/status")
@allow(*Role)
async def status(request: Request, service: UsesService) -> dict[str, str | None]:
    settings = service.settings
    return {
        "version": request.app.version,
        "temporalAddress": settings.temporal_address,
        "temporalNamespace": settings.temporal_namespace,
        "temporalUi": settings.temporal_ui,
    }


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics() -> Response:
    """This process's counters, for Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
