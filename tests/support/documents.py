"""Documents in the short form that people write by hand."""


def document(*tasks, variables=(), start=(), catchers=None, triggers=(), on_error="", **fields):
    """`catchers` maps each catcher to its first task."""
    main = {"triggerId": "api_trigger/main", "startTasks": start or [tasks[0]["taskId"]], "errorCatcherId": on_error}
    return {
        "triggerConfigs": [main, *triggers],
        "taskConfigs": list(tasks),
        "integrationParameters": list(variables),
        "errorCatcherConfigs": [{"errorCatcherId": key, "startErrorTasks": to} for key, to in (catchers or {}).items()],
        **fields,
    }


def private(name, start):
    return {"triggerId": f"private_trigger/{name}", "startTasks": start}


def var(key, kind, role="", default=None, **fields):
    data_type = kind if kind.endswith("ARRAY") else f"{kind}_VALUE"
    return {"key": key, "dataType": data_type, "inputOutputType": role, "defaultValue": default, **fields}


def config(name, default=None, kind="", **fields):
    """Without a kind, it has its default's."""
    kind = kind or {str: "STRING", int: "INT", bool: "BOOLEAN"}[type(default)]
    return {"parameter": var(f"`CONFIG_{name}`", kind, default=default, **fields)}


def when(condition, task_id):
    return {"taskId": task_id, "condition": condition}


def task(kind, task_id, then=(), parameters=None, **fields):
    return {"task": kind, "taskId": task_id, "nextTasks": then or [], "parameters": parameters or {}, **fields}


def post(service, task_id, then=(), body="", parameters=None, **fields):
    """A call to the path that is named like the task."""
    given = {"url": f"{service.url}/{task_id}", "httpMethod": "POST", "requestBody": body, **(parameters or {})}
    return task("GenericRestV2Task", task_id, then, given, **fields)


def mapping(task_id, target, source, *functions, then=(), **fields):
    """Set `target` to `source` after some functions, each given as (family, name, *literal arguments)."""
    calls = [
        {
            "functionType": {f"{family}Function": {"functionName": name}},
            "parameters": [{"initialValue": {"literalValue": argument}} for argument in arguments],
        }
        for family, name, *arguments in functions
    ]
    expression = {"initialValue": {"referenceValue": f"${source}$"}, "transformationFunctions": calls}
    row = {"inputField": {"transformExpression": expression}, "outputField": {"referenceKey": f"${target}$"}}
    return task(
        "FieldMappingTask", task_id, then, {"FieldMappingConfigTaskParameterKey": {"mappedFields": [row]}}, **fields
    )


def plus(task_id, name, amount=1, **fields):
    return mapping(task_id, name, name, ("int", "ADD", amount), **fields)


def retry(strategy, retries=0, interval="20ms"):
    """Task fields that apply one policy in both modes."""
    policy = {"retryStrategy": strategy, "maxRetries": retries, "intervalTime": interval}
    return {"conditionalFailurePolicies": {"defaultFailurePolicy": policy}}


RESTART = "RESTART_INTEGRATION_WITH_BACKOFF"
