"""The OAuth 2 grants against an authorization server, without a server of ours."""

import asyncio
import json
import logging
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from activities.http.messages import Request
from cli.local.reach import reach_declared
from cli.server.scratch import open_scratch
from headrace.errors import InvalidError, TaskError, UnavailableError
from headrace.security.auth_profiles import AuthProfile
from headrace.service.credentials import CredentialStore
from headrace.settings import Settings
from tests.support.authorization_server import PASSWORD, USER, Provider
from tests.support.stubs import Answer, free_port
from tests.support.waiting import eventually

CALLBACK = "http://127.0.0.1/oauth/callback"


class Profile:
    def __init__(self, scratch, service):
        self.scratch, self.service, self.provider = scratch, service, Provider(service)

    async def apply(self, member="oauth2AuthorizationCode", **fields):
        given = {"displayName": "p", "decryptedCredential": {member: self.provider.client | fields}}
        await CredentialStore(self.scratch.vault, "auth profile").put("p", given)

    async def consent_url(self):
        item = await self.scratch.vault.get("auth profile", "p")
        return self.scratch.credentials.consent_url(AuthProfile.model_validate(item.body), CALLBACK, "state")

    async def consent(self):
        reply = await self.scratch.credentials.send(
            "", Request("GET", await self.consent_url(), follow_redirects=False)
        )
        (code,) = parse_qs(urlsplit(reply.headers["location"]).query)["code"]
        await self.scratch.credentials.redeem_code("p", code, CALLBACK)

    async def call(self):
        return (await self.scratch.credentials.send("p", Request("GET", f"{self.service.url}/api"))).text()

    async def lose_an_answer(self, how=lambda answer: Answer(504)):
        self.service.on("/token", lambda call: how(self.provider.token(call)), self.provider.token)
        with pytest.raises(TaskError, match="got no token"):
            await self.call()


@pytest.fixture
async def profile(service):
    async with open_scratch(Settings()) as scratch:
        yield Profile(scratch, service)


@pytest.fixture
async def consented(profile):
    await profile.apply()
    await profile.consent()
    return profile


@pytest.mark.parametrize("place", ["REQUEST_BODY", "ENCODED_HEADER"])
async def test_each_grant_gets_a_token_for_its_scope(profile, place, caplog):
    caplog.set_level(logging.DEBUG)
    await profile.apply("oauth2ClientCredentials", requestType=place)
    assert await profile.call() == "read write"
    await profile.apply(
        "oauth2ResourceOwnerCredentials", requestType=place, username=USER, password=PASSWORD, scope="a"
    )
    assert await profile.call() == "a"
    await profile.apply(requestType=place, scope="b")
    await profile.consent()
    assert [await profile.call(), await profile.call()] == ["b", "b"]
    assert len(set(profile.provider.presented)) == 2
    ours = [record.getMessage() for record in caplog.records if record.threadName == "MainThread"]
    assert "hush" not in str(ours)


async def test_a_profiles_parameters_replace_the_standard_ones_and_may_repeat(profile, service):
    own = {"scope": "other", "resource": ["urn:a", "urn:b"], "body": "x"}
    await profile.apply(authParams=own, authEndpoint=f"{service.url}/consent?tenant=t")
    asked = parse_qs(urlsplit(await profile.consent_url()).query)
    assert (asked["scope"], asked["resource"], asked["tenant"]) == (["other"], ["urn:a", "urn:b"], ["t"])
    await profile.apply("oauth2ClientCredentials", tokenParams=own)
    assert await profile.call() == "other"
    form = parse_qs(service.to("/token")[0].body)
    assert (form["scope"], form["resource"], form["body"]) == (["other"], ["urn:a", "urn:b"], ["x"])


async def test_consent_needs_an_auth_endpoint(profile):
    await profile.apply(authEndpoint="")
    with pytest.raises(InvalidError, match="needs an authEndpoint"):
        await profile.consent_url()


async def test_the_address_guard_holds_for_token_requests(service):
    async with open_scratch(Settings(deny_networks="127.0.0.0/8")) as scratch:
        profile = Profile(scratch, service)
        await profile.apply(accessToken={"refreshToken": "r"})
        with pytest.raises(TaskError, match=r"got no token.*HEADRACE_DENY_NETWORKS") as caught:
            await profile.call()
    assert (caught.value.code, service.calls) == (403, [])


@pytest.mark.parametrize(
    "how", [lambda answer: Answer(504), lambda answer: replace(answer, headers={"Content-Length": 9999})]
)
async def test_a_lost_answer_that_costs_the_consent_says_so(consented, how):
    await consented.lose_an_answer(how)
    with pytest.raises(TaskError, match="no longer valid, so give it again") as caught:
        await consented.call()
    assert caught.value.code == 401
    await consented.consent()
    assert await consented.call() == "read write"


async def test_a_lost_answer_costs_no_consent_where_the_provider_has_a_grace_period(consented):
    consented.provider.forgives = True
    await consented.lose_an_answer()
    assert await consented.call() == "read write"


async def test_a_token_that_does_not_rotate_outlives_a_lost_answer(consented):
    consented.provider.rotates = False
    await consented.lose_an_answer()
    assert await consented.call() == "read write"


async def test_a_provider_that_is_down_costs_no_consent(consented, service):
    service.on("/token", 429, 500, 502, 503, consented.provider.token)
    for status in (429, 500, 502, 503):
        with pytest.raises(TaskError, match=f"answered {status}"):
            await consented.call()
    assert await consented.call() == "read write"
    await consented.apply(tokenEndpoint=f"http://127.0.0.1:{free_port()}", accessToken={"refreshToken": "r"})
    for _ in range(2):
        with pytest.raises(TaskError, match="could not connect"):
            await consented.call()


async def test_a_new_token_waits_for_the_store(consented, monkeypatch):
    change, faults = consented.scratch.vault.change, [None, UnavailableError("away")]

    async def failing_once(*arguments):
        if faults and (fault := faults.pop(0)):
            raise fault
        return await change(*arguments)

    monkeypatch.setattr(consented.scratch.vault, "change", failing_once)
    assert ([await consented.call(), await consented.call()], faults) == (["read write"] * 2, [])


async def test_a_token_that_is_given_during_a_refresh_is_kept(consented, service):
    gate = service.hold("/token", Answer(body={"access_token": "a", "refresh_token": "of the old account"}))
    service.on("/api", 200)
    call = asyncio.create_task(consented.call())
    await asyncio.to_thread(eventually, lambda: len(service.to("/token")) == 2)
    await consented.apply(accessToken={"accessToken": "given", "refreshToken": "r"})
    gate.set()
    await call
    await consented.call()
    assert service.calls[-1].headers["Authorization"] == "Bearer given"


async def test_a_command_that_keeps_nothing_warns_of_a_refresh_token(tmp_path, capsys):
    client = {"tokenEndpoint": "http://127.0.0.1/token"}
    profiles = [
        {"displayName": name, "decryptedCredential": {"oauth2AuthorizationCode": client | {"accessToken": held}}}
        for name, held in (("renewed", {"refreshToken": "hush"}), ("fixed", {"accessToken": "hush"}))
    ]
    (path := tmp_path / "profiles.json").write_text(json.dumps({"authConfigs": profiles}))
    await reach_declared(Settings(), [str(path)], [])
    (warning,) = capsys.readouterr().err.splitlines()
    assert "the auth profile renewed has a refreshToken" in warning
