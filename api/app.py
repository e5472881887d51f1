"""Builds the FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from api import approvals, events, health
from api.backend import Backend
from api.errors import handle_errors
from api.gate import Gate
from api.google import executions, firing, suspensions, versions
from api.wire import Json


def create_app(backend: Backend) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="Headrace",
        summary="Fire integrations, and manage them through Google's Application Integration API.",
        version=version("headrace"),
        redoc_url=None,
        default_response_class=Json,
        redirect_slashes=False,
    )
    app.state.backend = backend
    for module in (events, firing, versions, executions, suspensions, approvals, health):
        app.include_router(module.router)
    handle_errors(app)
    app.add_middleware(Gate, settings=backend.settings)
    return app
