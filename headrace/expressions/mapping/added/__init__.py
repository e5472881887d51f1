"""The functions that Google lacks, and those of Google's names that go by the value instead of by a family."""

from headrace.expressions.mapping.added import lists, logic, moments, numbers, patterns, texts

VALUE_FUNCTIONS = (
    texts.FUNCTIONS | patterns.FUNCTIONS | numbers.FUNCTIONS | logic.FUNCTIONS | lists.FUNCTIONS | moments.FUNCTIONS
)
START_FUNCTIONS = logic.START_FUNCTIONS | moments.START_FUNCTIONS
