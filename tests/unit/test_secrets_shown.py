import pytest

from headrace.errors import shorten
from headrace.operations.recipe_model import Side
from headrace.security.masking import scrubber


@pytest.mark.parametrize("form", ["p@ss wörd", "p@ss%20w%C3%B6rd", "p%40ss%20w%C3%B6rd", "p%40ss+w%C3%B6rd"])
def test_a_secret_is_scrubbed_however_a_url_escapes_it(form):
    assert scrubber([{"password": "p@ss wörd"}])(f"GET /u/{form} failed") == "GET /u/[masked] failed"


def test_a_recipe_hides_its_urls_query_and_keeps_it_when_written_back():
    old = Side.model_validate({"url": "http://ada:word@shop.example/list?key=SECRET&page=2", "idPath": "id"})
    assert old.shown()["url"] == "http://shop.example/list?key=***&page=***"
    (written := Side.model_validate(old.shown())).keep_secrets_of(old)
    assert written.url == old.url


def test_a_long_masked_value_is_taken_out_of_a_message_that_was_cut():
    secret = "".join(f"{number:04}" for number in range(1_000))
    scrubbed = scrubber([secret])(shorten(f"it answered {secret} to us"))
    assert scrubbed == "it answered [masked] ... (cut from 4,018 characters) ... [masked] to us"
