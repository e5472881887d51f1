"""Whether the server works, and where its Temporal is."""

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse

from api.backend import UsesBackend

router = APIRouter(tags=["Server"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def ready(backend: UsesBackend) -> dict[str, str]:
    """200 when an execution could run now, and otherwise 503."""
    await backend.check_ready()
    return {"status": "ok"}


@router.get("/status")
async def status(request: Request, backend: UsesBackend) -> dict[str, str | None]:
    settings = backend.settings
    return {
        "version": request.app.version,
        "temporalAddress": settings.temporal_address,
        "temporalNamespace": settings.temporal_namespace,
        "temporalUi": settings.temporal_ui,
    }


@router.get("/", include_in_schema=False)
async def home() -> RedirectResponse:
    return RedirectResponse("docs")
