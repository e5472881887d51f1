"""A version's text is shown and compared with its comments, and without its secrets."""

import pytest

from headrace import limits
from headrace.document.source import read_text
from headrace.document.withholding import LEFT_OUT, without_masked
from headrace.service.texts import compare_sources, without_masked_values

STEPS = """\
# Charges a card. The token is s3cret-one.
config:
  shop: http://me:pa55word@shop.example   # in production
  token: {masked: true, default: s3cret-one}  # was s3cret-zero
  keys:
    masked: true
    # default: s3cret-older
    default:
    - s3cret-two
    - s3cret-three
variables:
  pem:
    masked: true
    default: |
      s3cret-four
      s3cret-five
steps:
  # The only step
  - http: $config.shop$/#top
"""
GOOGLES = """\
{ // Kept
  "integrationParameters": [
    {"key": "pin", "masked": true, "defaultValue": {"stringValue": "s3cret-one"} /* was s3cret-zero */}
  ]
}"""


def test_only_the_secrets_leave_the_text():
    shown = without_masked_values(read_text(STEPS, "YAML")).text
    assert ("s3cret" in shown, shown.count(LEFT_OUT)) == (False, 3)
    assert shown.splitlines()[-3:] == STEPS.splitlines()[-3:]
    assert (len(shown.splitlines()), "# in production" in shown) == (len(STEPS.splitlines()), True)
    assert without_masked_values(read_text(GOOGLES)).text.startswith("{ // Kept")


@pytest.mark.parametrize(
    "text",
    [
        GOOGLES,
        GOOGLES.replace('"masked"', '"defaultValue": "s3cret-twice", "masked"'),
        STEPS.replace("\n", "\r\n"),
        "steps: []\nconfig: {a: {masked: true, default: &a s3cret-one}, b: {masked: true, default: *a}}",
        "steps: []\nconfig: {a: {<<: {default: s3cret-merged}, masked: true, default: s3cret-one}}",
    ],
)
def test_untidy_text_gives_none_away(text):
    source = read_text(text)
    shown = without_masked_values(source).text
    assert ("s3cret" in shown, read_text(shown).data) == (False, without_masked(source.data))


def changes(old, new, secret=()):
    found = compare_sources(read_text(old), read_text(new), secret)
    return {change.subject: [line for line in change.lines if line[0] in "+-"] for change in found}, str(found)


def test_a_change_of_comments_alone_shows():
    assert changes(STEPS, STEPS.replace("only", "one"))[0] == {"Text": ["-  # The only step", "+  # The one step"]}
    assert changes(GOOGLES, GOOGLES.replace("Kept", "New"))[0] == {"Text": ["-{ // Kept", "+{ // New"]}


@pytest.mark.parametrize("old", ["s3cret-one}", "pa55word"])
def test_a_change_in_a_secret_is_named_and_not_shown(old):
    found, whole = changes(STEPS, STEPS.replace(old, f"x{old}"))
    assert (found, "s3cret" in whole, "pa55word" in whole) == ({"Masked values": []}, False, False)


def test_what_either_version_or_the_caller_calls_secret_stays_hidden():
    bare = STEPS.replace("{masked: true, default: s3cret-one}", "s3cret-new")
    assert "s3cret" not in changes(STEPS, bare)[1]
    assert "shop.example" not in changes(STEPS, bare, ["`CONFIG_shop`"])[1]


def test_text_too_large_for_positions_still_loses_its_secrets(monkeypatch):
    monkeypatch.setattr(limits, "POSITIONED_CHARACTERS", 10)
    assert "s3cret" not in without_masked_values(read_text(STEPS)).text
    assert changes(STEPS, STEPS.replace("#top", "#end"))[0] == {
        "Text": ["-- http: $config.shop$/#top", "+- http: $config.shop$/#end"]
    }
