"""The `functions` library of the Data Transformer: library.libsonnet, and the Python functions that it calls."""

import json
import random
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from activities.scripts.functions import csv_text, dates, queries, xml_text
from activities.scripts.script import Script
from headrace.charsets import UTF_8, decode, from_base64

LIBRARY = Path(__file__).with_name("library.libsonnet").read_bytes()

_BYTES_REMEDY = "use base64DecodeBytes for other bytes"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "base64Decode": lambda text: decode(from_base64(text, "it"), UTF_8, "what it stands for", _BYTES_REMEDY),
    "dateFormat": dates.reformat,
    "decodeUTF8": lambda numbers: decode(bytes(numbers), UTF_8),
    "groupBy": queries.positions_by_key,
    "manifestCsv": csv_text.manifest,
    "manifestXml": xml_text.manifest,
    "match": queries.match,
    "nowInMillis": lambda: time.time_ns() // 1_000_000,
    "parseCsvWithHeader": csv_text.parse,
    "parseXml": xml_text.parse,
    "randomNumber": random.uniform,
    "resolveJsonPath": queries.resolve_json_path,
    "uuid": lambda: str(uuid.uuid4()),
    "xsltTransform": xml_text.transform,
}


def call(script: Script, name: str, arguments: str) -> str:
    """Answer the library in JSON text: the binding takes only scalars, cuts strings at NUL, and drops exceptions."""
    functions: dict[str, Callable[..., Any]] = {
        **_FUNCTIONS,
        "getIntegrationVersionId": lambda: script.version_id,
        "getIntegrationVersionNumber": lambda: script.version_number,
    }
    try:
        return json.dumps({"value": functions[name](*json.loads(arguments))})
    except Exception as error:  # Whatever a parser makes of a template's arguments is that template's error.
        return json.dumps({"failure": f"{name}: {error}"})
