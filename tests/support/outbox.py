from concurrent.futures import ThreadPoolExecutor

from tests.support.documents import document, post, var
from tests.support.server import unique
from tests.support.waiting import eventually

EVENTS = "/outbox-rest/events"


def reporting(service):
    """A flow that posts its input `label` to /ran."""
    return document(post(service, "ran", body="$label$"), variables=[var("label", "STRING", "IN")])


def events_of(server, integration, **query):
    return server.ok("GET", EVENTS, params={"integration": integration, **query})["events"]


def failed_events(server, integration, count=1):
    return eventually(lambda: len(found := events_of(server, integration, retries=0)) == count and found)


def post_event(server, integration, **parameters):
    return server.ok("POST", EVENTS, {"integration": integration, "parameters": parameters})


def check_that_claims_never_overlap(server):
    name = unique()
    posted = [post_event(server, name)["id"] for _ in range(30)]
    for identifier in posted:
        server.ok("PATCH", f"{EVENTS}/{identifier}", {"remainingRetries": 0})
    eventually(lambda: not any(event["running"] for event in events_of(server, name)))

    def claim_until_empty(_):
        claimed = []
        while page := events_of(server, name, pageSize=2, **{"lock-for": 600}):
            claimed += [event["id"] for event in page]
        return claimed

    with ThreadPoolExecutor(8) as pool:
        assert sorted(identifier for share in pool.map(claim_until_empty, range(8)) for identifier in share) == posted
