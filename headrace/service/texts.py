"""The text of a version as people wrote it, shown and compared without its secrets."""

from collections.abc import Collection
from typing import Any

from headrace.document.comparing import Change, Secrets, compare, compare_texts, shown_value
from headrace.document.positions import Layout
from headrace.document.redacting import redacted
from headrace.document.source import Source
from headrace.document.steps import is_steps_form
from headrace.document.withholding import without_masked
from headrace.security.masking import scrubber


def without_masked_values(source: Source) -> Source:
    shown = without_masked(source.data)
    return source if shown == source.data else redacted(source, shown, scrubber(_hidden(source.data, shown)))


def compare_sources(old: Source, new: Source, also_secret: Collection[str] = ()) -> list[Change]:
    """Steps are compared as text. Google's form, whose order is its editor's, is compared part by part."""
    if old.text == new.text:
        return []
    has_steps = is_steps_form(old.data) or is_steps_form(new.data)
    changes = [] if has_steps else compare(old.data, new.data, also_secret)
    if not has_steps and _comments(old) == _comments(new):
        return changes
    secrets = Secrets(old.data, new.data)
    secrets.keys.update(also_secret)
    shown = [shown_value(secrets.hide_in(source.data)) for source in (old, new)]
    hidden = [_hidden(source.data, each) for source, each in zip((old, new), shown, strict=True)]
    # Comments may hold a secret of either version, or a URL with its password.
    scrub = scrubber(hidden)
    before, after = (
        redacted(source, each, lambda comment: shown_value(scrub(comment))).text
        for source, each in zip((old, new), shown, strict=True)
    )
    text = compare_texts(before, after)
    if has_steps and hidden[0] != hidden[1]:
        changes.append(Change("Masked values", "changed", []))
    return [text, *changes] if text else changes


def _comments(source: Source) -> list[str]:
    if source.format == "JSON" and "/" not in source.text:
        return []
    return [source.text[start:end] for start, end in Layout(source).comments]


def _hidden(whole: Any, shown: Any) -> list[Any]:
    if isinstance(whole, dict) and isinstance(shown, dict):
        return [value for key in sorted(whole) for value in _hidden(whole[key], shown.get(key))]
    if isinstance(whole, list) and isinstance(shown, list):
        return [value for pair in zip(whole, shown, strict=False) for value in _hidden(*pair)]
    return [] if whole == shown else [whole]
