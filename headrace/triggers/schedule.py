"""The triggers that fire on a cron expression."""

from typing import Any
from urllib.parse import unquote_plus

from pydantic import Field

from headrace.document.model import TriggerConfig
from headrace.triggers.base import ScheduleKind

_SPEC = "Scheduled Time spec"


class CronTrigger(ScheduleKind):
    """Fired at the times of a cron expression."""

    names = ("CRON",)
    short_key = "cron"
    main_property = "spec"
    prefix = "cron_trigger"
    faults_in = _SPEC

    name: str = Field("", alias="Timer Name")
    """Part of the trigger's id, where that is not given. By default the integration's name."""
    spec: str = Field("", alias=_SPEC)
    """A five-field cron expression, such as `0 6 * * Mon`, in HEADRACE_TIME_ZONE."""

    @classmethod
    def expression(cls, config: TriggerConfig) -> str:
        in_id = unquote_plus("".join(config.trigger_id.split("/", 2)[2:]))
        return config.properties.get(_SPEC) or config.cloud_scheduler_config.cron_tab or in_id


class CloudSchedulerTrigger(CronTrigger):
    """Fired at the times of the cron expression in `cloudSchedulerConfig.cronTab`."""

    names = ("CLOUD_SCHEDULER",)
    short_key = "cloudScheduler"
    prefix = "cloud_scheduler_trigger"
    faults_in = "cloudSchedulerConfig.cronTab"

    @classmethod
    def in_googles_form(cls, properties: dict[str, str]) -> dict[str, Any]:
        others = {key: value for key, value in properties.items() if key != _SPEC}
        return super().in_googles_form(others) | {"cloudSchedulerConfig": {"cronTab": properties.get(_SPEC, "")}}
