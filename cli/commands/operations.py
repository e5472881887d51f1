"""The commands for the outbox, brakes, ordered groups and recipes."""

from typing import Annotated, Any

import typer

from cli.arguments import (
    AsJson,
    Inputs,
    TriggerName,
    Url,
    assignments,
    local_time,
    print_json,
    reporting_errors,
)
from cli.commands.session import ask, fetch_all, segment, show_list
from headrace.errors import InvalidError

outbox = typer.Typer(name="outbox", help="See, revive and delete failed events.")
brakes = typer.Typer(name="brakes", help="Pause an integration, or limit its concurrent runs.")
tasks = typer.Typer(name="tasks", help="Scheduled tasks in ordered groups.")
recipes = typer.Typer(name="recipes", help="Polling recipes. `apply` creates them.")
GROUPS = (outbox, brakes, tasks, recipes)

_EVENTS = "/outbox-rest/events"

EventId = Annotated[int | None, typer.Argument(metavar="[EVENT]", help="Or --all.")]
All = Annotated[bool, typer.Option("--all", help="Every failed event, or those of --integration.")]
OfIntegration = Annotated[str | None, typer.Option("--integration")]


def _one_or_all(event: int | None, every: bool) -> None:
    if (event is None) != every:
        raise typer.BadParameter("name one event, or give --all")


@outbox.command("list")
def list_events(
    integration: OfIntegration = None,
    waiting: Annotated[bool, typer.Option("--waiting", help="Also those that still have retries.")] = False,
    limit: Annotated[int, typer.Option(min=1)] = 100,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """The failed events, oldest first."""
    found = fetch_all(url, _EVENTS, "events", limit, retries=None if waiting else 0, integration=integration)
    columns = {
        "Event": "id",
        "Integration": "integration",
        "Retries": "remainingRetries",
        "Since": lambda item: local_time(item["created"]),
        "Error": lambda item: (item["error"] or {}).get("message", "")[:200],
    }
    show_list(found, as_json, columns, "No event has failed.")


@outbox.command("show")
def show_event(event: int, url: Url = None) -> None:
    """An event with its parameters and attempts, as JSON."""
    print_json(ask(url, "GET", f"{_EVENTS}/{event}"))


@outbox.command()
def revive(
    event: EventId = None,
    every: All = False,
    integration: OfIntegration = None,
    retries: Annotated[int, typer.Option(min=1)] = 1,
    from_beginning: Annotated[bool, typer.Option("--from-beginning", help="Repeat the finished tasks too.")] = False,
    spread_over: Annotated[str, typer.Option(help="Such as 10m, to spare a service that has just come back.")] = "0",
    url: Url = None,
) -> None:
    """Give failed events retries. A failed run resumes where it stopped, on the version now published."""
    _one_or_all(event, every)
    body = {"remainingRetries": retries, "fromBeginning": from_beginning, "spreadOver": spread_over}
    reply = (
        ask(url, "PATCH", _EVENTS, body, retries=0, integration=integration)
        if every
        else ask(url, "PATCH", f"{_EVENTS}/{event}", body)
    )
    typer.echo(f"Revived {reply['eventsCount']} events" if every else f"Revived event {event}")


@outbox.command("delete")
def delete_events(
    event: EventId = None, every: All = False, integration: OfIntegration = None, url: Url = None
) -> None:
    """Give up on failed events."""
    _one_or_all(event, every)
    if every:
        ask(url, "POST", f"{_EVENTS}/delete-failed-events", integration=integration)
    else:
        ask(url, "DELETE", f"{_EVENTS}/{event}")
    typer.echo("Deleted")


@brakes.command("list")
def list_brakes(url: Url = None, as_json: AsJson = False) -> None:
    """The brakes that are set."""
    columns = {
        "Integration": "integration",
        "Paused": "paused",
        "Limit": lambda item: item["maxConcurrentRuns"] or "",
        "Running": "running",
        "Waiting": "waiting",
    }
    show_list(fetch_all(url, "/brakes", "brakes"), as_json, columns, "No brake is set.")


@brakes.command()
def resume(
    integration: Annotated[str | None, typer.Argument(help="Or --all.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every integration that is paused.")] = False,
    url: Url = None,
) -> None:
    """Let the waiting events run."""
    paused = [item["integration"] for item in fetch_all(url, "/brakes", "brakes") if item["paused"]]
    with reporting_errors():
        if (integration is None) != every:
            raise InvalidError("name one integration, or give --all")
        if integration and integration not in paused:
            raise InvalidError(f"{integration} is not paused; `headrace brakes list` shows which are")
    for name in [integration] if integration else paused:
        ask(url, "POST", f"/brakes/{segment(name)}:resume")
        typer.echo(f"Resumed {name}")


@brakes.command()
def limit(
    integration: str, runs: Annotated[int, typer.Argument(min=0, help="0 lifts the limit.")], url: Url = None
) -> None:
    """Let at most so many runs go at once. The others wait in order."""
    ask(url, "PUT", f"/brakes/{segment(integration)}", {"maxConcurrentRuns": runs or None})
    typer.echo(f"{integration} has {f'a limit of {runs}' if runs else 'no limit'}")


@tasks.command("list")
def list_tasks(group: str | None = None, url: Url = None, as_json: AsJson = False) -> None:
    """By group, in the order in which they will run."""

    def waits_for(item: dict[str, Any]) -> str:
        return ", ".join(f"{kind[:-1]} {key}" for kind, keys in item.get("waitsFor", {}).items() for key in keys)

    columns = {
        "Task": "id",
        "Group": "groupKey",
        "Order": "order",
        "Integration": "name",
        "State": "state",
        "Next": lambda item: local_time(item["nextTime"]),
        "Waits for": waits_for,
    }
    show_list(fetch_all(url, "/scheduled-tasks", "tasks", groupKey=group), as_json, columns, "No task is scheduled.")


@tasks.command()
def add(
    integration: str,
    group: Annotated[str, typer.Option()],
    order: int = 0,
    at: Annotated[str | None, typer.Option(help="A time, such as 2030-01-01T06:00:00Z.")] = None,
    delay: str | None = None,
    interval: str | None = None,
    repeat_count: int | None = None,
    inputs: Inputs = None,
    trigger: TriggerName = None,
    url: Url = None,
) -> None:
    """Schedule an integration, and print the task's id."""
    with reporting_errors():
        parameters = assignments(inputs or [], "--input")
    timing = {"triggerTime": at, "delay": delay, "interval": interval, "repeatCount": repeat_count}
    task = {
        "name": integration,
        "groupKey": group,
        "order": order,
        "parameters": parameters,
        "triggerId": trigger or "",
    }
    typer.echo(ask(url, "POST", "/scheduled-tasks", {**task, "trigger": timing})["id"])


@recipes.command("list")
def list_recipes(url: Url = None, as_json: AsJson = False) -> None:
    """Each recipe, and why it is off."""
    columns = {
        "Recipe": "name",
        "Next poll": lambda item: local_time(item["nextPoll"]),
        "Disabled": lambda item: item["disabledReason"] or "",
    }
    show_list(fetch_all(url, "/recipes", "recipes"), as_json, columns, "There is no recipe.")


@recipes.command()
def run(
    name: str, trial: Annotated[bool, typer.Option("--trial", help="Neither save nor act.")] = False, url: Url = None
) -> None:
    """Poll once, now, and print the outcome as JSON."""
    print_json(outcome := ask(url, "POST", f"/recipes/{segment(name)}:run", trial=trial))
    raise typer.Exit(1 if outcome.get("errors") else 0)


@recipes.command()
def log(name: str, url: Url = None, as_json: AsJson = False) -> None:
    """Its latest errors."""
    columns = {"Time": lambda item: local_time(item["time"]), "Side": "side", "Error": "message"}
    show_list(fetch_all(url, f"/recipes/{segment(name)}/log", "entries"), as_json, columns, "It has had no error.")


def _add_simple_command(group: typer.Typer, verb: str, method: str, route: str, about: str) -> None:
    def command(name: str, url: Url = None) -> None:
        reply = ask(url, method, route.format(segment(name)))
        return print_json(reply) if method == "GET" else typer.echo("Done")

    group.command(verb, help=about)(command)


for _row in (
    (brakes, "pause", "POST", "/brakes/{}:pause", "Schedules rest, and asynchronous events wait."),
    (tasks, "show", "GET", "/scheduled-tasks/{}", "A task with its latest rounds, as JSON."),
    (tasks, "pause", "POST", "/scheduled-tasks/{}:pause", "Its group goes on without it."),
    (tasks, "resume", "POST", "/scheduled-tasks/{}:resume", "Put a paused task back in line."),
    (tasks, "delete", "DELETE", "/scheduled-tasks/{}", "A run that has started goes on."),
    (recipes, "show", "GET", "/recipes/{}", "A recipe, as JSON."),
    (recipes, "validate", "POST", "/recipes/{}:validate", "Ask its applications whether it can work."),
    (recipes, "enable", "POST", "/recipes/{}:enable", "Poll again, from the saved state."),
    (recipes, "disable", "POST", "/recipes/{}:disable", "Stop polling."),
    (recipes, "reset", "DELETE", "/recipes/{}/state", "Forget its saved data and the items that it has seen."),
    (recipes, "delete", "DELETE", "/recipes/{}", "Delete it with its state."),
):
    _add_simple_command(*_row)
