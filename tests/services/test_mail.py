"""Mail through Exim."""

import asyncio
from urllib.parse import quote

import psutil
import pytest

from activities.mail import Mail, Mailer
from activities.named_files import read_file
from headrace.errors import TaskError
from headrace.settings import Settings
from tests.services.certificates import misnamed
from tests.services.exim import PASSWORD, USER, Exim
from tests.services.programs import scratch_folder
from tests.support.server import unique
from tests.support.waiting import eventually

LOGIN = f"{quote(USER, safe='')}:{quote(PASSWORD, safe='')}@"


@pytest.fixture(scope="module")
def _exim():
    with scratch_folder() as folder, Exim(folder).running() as started:
        yield started


@pytest.fixture
async def exim(_exim, monkeypatch):
    def all_are_closed():
        ports = {item.raddr.port for item in psutil.Process().net_connections() if item.raddr}
        return ports.isdisjoint((_exim.port, _exim.tls_port))

    monkeypatch.setenv("SSL_CERT_FILE", _exim.certificates.ca)
    yield _exim
    await asyncio.to_thread(eventually, all_are_closed)  # TLS says goodbye after a mail is sent.


def url_of(exim, scheme="smtp", login=LOGIN):
    return f"{scheme}://{login}127.0.0.1:{exim.tls_port if scheme == 'smtps' else exim.port}"


def address(domain="example.com"):
    return f"{unique()}@{domain}"


async def send(url, *to, text="text", **more):
    return await Mailer(Settings(smtp_url=url)).send(Mail(unique(), text, text, list(to), **more))


async def failure(url, *to, **more):
    with pytest.raises(TaskError) as caught:
        await send(url, *to, **more)
    assert "hush" not in caught.value.message
    return f"{caught.value.code}: {caught.value.message}"


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_a_mail_arrives_whole_after_tls_and_a_login(exim, scheme):
    text, file = "Grüße " * 300 + "x" * 1200, read_file({"filename": "ü.bin", "contentBytes": "AP8="})
    await send(url_of(exim, scheme), to := address(), text=text, attachments=[file], bcc=[blind := address()])
    ((message,), (copy,)) = exim.to(to), exim.to(blind)
    assert "with esmtpsa" in message["Received"]  # Encrypted and authenticated.
    assert (message["Subject"], message.get_body().get_content().strip(), copy["Bcc"]) == (text, text, None)
    assert [(part.get_filename(), part.get_content()) for part in message.iter_attachments()] == [("ü.bin", b"\0\xff")]


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_a_wrong_name_or_ca_is_refused(exim, scheme, monkeypatch):
    assert "is not trusted (Hostname mismatch" in await failure(misnamed(url_of(exim, scheme)), to := address())
    monkeypatch.setenv("SSL_CERT_FILE", exim.certificates.wrong_ca)
    assert "is not trusted (unable to get local issuer" in await failure(url_of(exim, scheme), to)
    assert exim.to(to) == []


async def test_this_machines_own_server_needs_no_trusted_certificate(exim, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", exim.certificates.wrong_ca)
    url, to = url_of(exim, login=""), address("local.example")
    assert "is not trusted" in await failure(f"{url}?starttls=required", to)
    await send(url, to)
    await send(f"{url}?starttls=never", to)
    assert sorted("with esmtps " in message["Received"] for message in exim.to(to)) == [False, True]


async def test_a_refused_login_is_final(exim):
    message = await failure(url_of(exim, login="shop:hush@"), address())
    assert message.startswith("401") and "refused the login (535" in message
    message = await failure(url_of(exim, login=""), address())
    assert message.startswith("400") and "relay not permitted" in message
    assert "offers no login" in await failure(f"{url_of(exim)}?starttls=never", address())


async def test_the_wrong_scheme_for_a_port_is_named(exim, monkeypatch):
    assert "use smtp://" in await failure(f"smtps://127.0.0.1:{exim.port}", address())
    monkeypatch.setattr("activities.mail.smtp._REPLY_SECONDS", 0.5)
    assert "use smtps://" in await failure(f"smtp://127.0.0.1:{exim.tls_port}", address())


@pytest.mark.parametrize("skips", [False, True])
async def test_after_greylisting_everyone_has_the_mail_once(exim, skips):
    to = [address(), address("grey.example")]
    message = await failure(url_of(exim), *to, skips_refused=skips)
    assert message.startswith("503") and "(451 greylisted); it may take the mail later" in message
    assert exim.to(to[0]) == []
    await send(url_of(exim), *to, skips_refused=skips)
    assert [len(exim.to(each)) for each in to] == [1, 1]


async def test_an_unknown_recipient_is_final_or_skipped(exim):
    to = [address(), address("refused.example")]
    assert (await failure(url_of(exim), *to, address("grey.example"))).startswith("400")
    assert "550 no such user" in await send(url_of(exim), *to, skips_refused=True)
    assert [len(exim.to(each)) for each in to] == [1, 0]


async def test_a_burst_stays_within_the_servers_connections(exim):
    mailer, to = Mailer(Settings(smtp_url=url_of(exim))), address()
    await asyncio.gather(*(mailer.send(Mail(unique(), "", "", [to])) for _ in range(40)))
    assert len({message["Message-ID"] for message in exim.to(to)}) == len(exim.to(to)) == 40


async def test_a_trial_doubts_a_server_that_will_not_relay(exim):
    assert (await Mailer(Settings(smtp_url=url_of(exim))).test())[1] == ""
    assert "550 relay not permitted" in (await Mailer(Settings(smtp_url=url_of(exim, login=""))).test())[1]
    assert exim.to("someone@example.com") == []
