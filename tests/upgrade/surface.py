"""Everything that users' code and scripts can depend on, one line each."""

import dataclasses
import inspect
import re
from unittest.mock import Mock

import typer.main
from fastapi.routing import iter_route_contexts
from prometheus_client.metrics import MetricWrapperBase

import headrace
from api.app import create_app
from cli.main import app
from headrace import metrics, pytest_plugin
from headrace.settings import Settings
from headrace.temporal import protocol


def _callable(name, value):
    yield f"python {name}"
    for parameter in inspect.signature(value).parameters.values():
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY) and parameter.name != "self":
            yield f"python {name}({parameter.name}=)"


def _python():
    for name in headrace.__all__:
        yield from _callable(f"headrace.{name}", getattr(headrace, name))
    yield from _callable("headrace_flow", pytest_plugin.headrace_flow.__wrapped__())
    for name, method in inspect.getmembers(pytest_plugin.Flow, inspect.isfunction):
        yield from () if name.startswith("_") else _callable(f"Flow.{name}", method)
    yield from (f"python FlowResult.{field.name}" for field in dataclasses.fields(pytest_plugin.FlowResult))


def _commands(name, command):
    yield f"command {name}"
    for parameter in command.params:
        flags = (*parameter.opts, *parameter.secondary_opts)
        yield from (f"command {name} {flag}" for flag in flags if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from () if inner.hidden else _commands(f"{name} {word}", inner)


def _routes():
    def unnamed(path):
        return re.sub(r"\{[^}]*\}", "*", path)

    application = create_app(Mock(settings=Settings()))
    paths = application.openapi()["paths"]
    for route in iter_route_contexts(application.routes):
        module = getattr(route.endpoint, "__module__", "")
        if not module.startswith("api.") or module.startswith("api.console") or route.path == "/":
            continue
        for method in route.methods:
            yield (line := f"route {method} {unnamed(route.path)}")
            for parameter in paths.get(route.path_format, {}).get(method.lower(), {}).get("parameters", []):
                if parameter["in"] != "path":
                    yield f"{line} {parameter['in']}:{parameter['name']}"


def surface():
    instruments = [item for item in vars(metrics).values() if isinstance(item, MetricWrapperBase)]
    return {
        *_python(),
        *_commands("headrace", typer.main.get_command(app)),
        *_routes(),
        *(f"setting HEADRACE_{name.upper()}" for name in Settings.model_fields),
        *(f"metric {metric.name}" for instrument in instruments for metric in instrument.describe()),
        *(f"search attribute {key.name}" for key in protocol.SEARCH_ATTRIBUTES),
        f"signal {protocol.RESOLVE_SIGNAL}",
        f"query {protocol.RECORD_QUERY}",
    }
