"""What a mail server receives, without a server of ours."""

import asyncio
import ssl
from contextlib import closing

import pytest
import trustme

from activities.mail import Mail, Mailer, parse_addresses
from activities.mail.smtp import needs_starttls
from activities.named_files import read_file
from headrace.errors import InvalidError, TaskError
from headrace.settings import Settings, load_settings
from tests.support.server import unique
from tests.support.stubs import MailServer


async def send(server, *to, subject="", body="", sender="headrace@localhost", query="", **more):
    mailer = Mailer(Settings(smtp_url=server.url + query, mail_from=sender))
    return await mailer.send(Mail("key", subject, body, parse_addresses(list(to)), **more))


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("Zoë <Zoe@BÜCHER.example>", ["Zoe@xn--bcher-kva.example"]),
        ("a@straße.example; b@bu\u0308cher.example", ["a@xn--strae-oqa.example", "b@xn--bcher-kva.example"]),
        ("a@उदाहरण.भारत, , b@例え。テスト", ["a@xn--p1b6ci4b4b3a.xn--h2brj9c", "b@xn--r8jz45g.xn--zckzah"]),
        ("a@mail_1.local", ["a@mail_1.local"]),
    ],
)
def test_domains_become_ascii(text, addresses):
    assert parse_addresses([text]) == addresses


@pytest.mark.parametrize("text", ["a@☃.example", "a@ü..example", "a@x.example b@x.example", "=?utf-8?q?b?=@x.example"])
def test_what_is_no_address(text):
    with pytest.raises(InvalidError, match="is not a mail address"):
        parse_addresses([text])


async def test_an_address_that_is_not_ascii_needs_smtputf8(mail):
    await send(mail, to := f"{unique()}zoë@example.com")
    assert len(mail.to(to)) == 1
    with closing(MailServer(enable_SMTPUTF8=False)) as old:
        with pytest.raises(TaskError, match=r"zoë@example.com .*SMTPUTF8") as caught:
            await send(old, "a@example.com", to)
        assert (caught.value.code, old.to("a@example.com")) == (400, [])
        await send(old, "a@bücher.example", sender="Bücher Inc <shop@bücher.example>")
        assert old.to("a@xn--bcher-kva.example")[0]["From"] == "Bücher Inc <shop@xn--bcher-kva.example>"


async def test_everyone_gets_a_mail_once_or_nobody_does(mail):
    good, grey = f"{unique()}@example.com", f"{unique()}@grey.example"
    for other, code in ((grey, 503), ("a@refused.example", 400)):
        with pytest.raises(TaskError, match=f"no mail was sent.*{other}") as caught:
            await send(mail, good, other)
        assert (caught.value.code, mail.to(good)) == (code, [])
    line = await send(mail, good, grey, "a@refused.example", skips_refused=True)
    assert line == f"Sent mail to {good}, {grey}; the server refused a@refused.example (550 no such user)"
    assert (len(mail.to(good)), len(mail.to(grey))) == (1, 1)


async def test_a_mail_that_is_too_large_is_not_worth_a_retry():
    with closing(MailServer(data_size_limit=100)) as small, pytest.raises(TaskError, match="552") as caught:
        await send(small, "a@example.com")
    assert caught.value.code == 400


@pytest.mark.parametrize("text", ["Grüße aus 東京 " * 12 + "😀", "=?utf-8?q?a=0ABcc=3A_b?=", "plain " * 30 + "x" * 99])
async def test_subject_body_and_files_arrive_as_given(mail, text):
    body = f"{text * 9}\n.\nFrom here \n"
    files = [
        {"filename": f"{text}.csv", "content": "é\n1\r\n"},
        {"filename": "a.eml", "contentBytes": "AP8="},
        {"filename": "empty", "content": ""},
    ]
    await send(mail, to := f"{unique()}@example.com", subject=text, body=body, attachments=list(map(read_file, files)))
    (message,) = mail.to(to)
    assert (message["Subject"], message["Bcc"], message["MIME-Version"]) == (text, None, "1.0")
    assert message.get_body().get_content().splitlines() == body.splitlines()
    first, *others = message.iter_attachments()
    assert [part.get_content() for part in (first, *others)] == ["é\n1\r\n", b"\0\xff", b""]
    assert first.get_filename() == f"{text}.csv"


@pytest.mark.parametrize(
    ("url", "needed"),
    [
        ("smtp://u:p@mail.example", True),
        ("smtp://u:p@mail.example?starttls=optional", False),
        ("smtp://u:p@mail.example?starttls=never", False),
        ("smtp://u:p@[::1]:25", False),
        ("smtps://u:p@mail.example", False),
        ("smtp://mail.example", False),
    ],
)
def test_a_password_leaves_the_machine_only_under_tls(url, needed):
    assert needs_starttls(url) is needed


async def test_starttls_can_be_required(mail, tmp_path, monkeypatch):
    with pytest.raises(TaskError, match="offers no STARTTLS"):
        await send(mail, "a@example.com", query="?starttls=required")
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with closing(MailServer(tls_context=tls, require_starttls=True)) as secure:
        await send(secure, "zoë@example.com", query="?starttls=required")
        assert len(secure.to("zoë@example.com")) == 1


async def test_a_mail_whose_confirmation_is_lost_is_not_called_unsent():
    class HangsUp(MailServer):
        async def handle_DATA(self, server, session, envelope):
            server.transport.abort()
            await asyncio.Event().wait()

    with closing(HangsUp()) as server, pytest.raises(TaskError, match="may deliver it") as caught:
        await send(server, "a@example.com")
    assert caught.value.code == 504


async def test_an_urgent_mail_does_not_wait_for_a_recipient_who_is_put_off(mail):
    await send(mail, good := f"{unique()}@example.com", f"{unique()}@grey.example", is_urgent=True)
    assert len(mail.to(good)) == 1


@pytest.mark.parametrize("url", ["smtp://u:hush#1@host", "smtp://u:12/hush@host", "smtp://host:hush", "smtp://"])
def test_a_url_that_cannot_be_read_is_refused_without_its_password(url):
    with pytest.raises(InvalidError, match="should look like smtp://") as caught:
        load_settings(smtp_url=url)
    assert "hush" not in str(caught.value)
