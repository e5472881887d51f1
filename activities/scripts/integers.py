"""Both languages round integers above 2^53 to doubles. This finds the exact ones again in a script's result."""

import json
import math
import re
from collections import Counter, defaultdict
from decimal import Decimal
from functools import cached_property
from typing import Any

from activities.scripts.analysis import variables_read
from activities.scripts.script import Script
from headrace import limits
from headrace.errors import InvalidError
from headrace.expressions.values import INT_RANGE

_FIRST_UNSAFE = 2**53
_LONG_DIGITS = re.compile(r"[0-9]{16}")
_INTEGER = re.compile(r"(?:(?<!\w)-)?(?<![0-9])(?<![0-9]\.)[1-9][0-9]{15,19}(?![0-9]|\.[0-9])")
# An integer in the place of a JSON value, even if that JSON is itself in a string, as the body of a reply is.
_JSON_INTEGER = re.compile(rf"(?:^|[:,\[=(])(?:\s|\\+[nrt])*+({_INTEGER.pattern})")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


class BigIntegers:
    """The integers above 2^53 that a script can see, in its variables and its source, by the double of each."""

    def __init__(self, script: Script) -> None:
        names = variables_read(script.language, script.source)
        texts = [text for name, text in script.variables.items() if names is None or name in names]
        self._texts = [text for text in (*texts, json.dumps(script.source)) if _LONG_DIGITS.search(text)]
        self._has_computed = False
        self.by_double: dict[float, set[int]] = defaultdict(set)
        for text in self._texts:
            for integer in map(int, _INTEGER.findall(text)):
                if abs(integer) >= _FIRST_UNSAFE:
                    self.by_double[float(integer)].add(integer)

    @property
    def warnings(self) -> list[str]:
        if self._has_computed and self.by_double:
            return ["Warning: the script computed a number above 2^53, whose last digits may be rounded"]
        return []

    def parse(self, text: str, *, has_bigint: bool) -> Any:
        """Read a result. Where the language has BigInt, those are the numbers with neither fraction nor exponent."""
        try:
            return json.loads(text, parse_float=self._number, parse_int=_bigint if has_bigint else self._number)
        except RecursionError:
            raise InvalidError(f"the result is nested deeper than the limit of {limits.NESTING} levels") from None

    def mend_text(self, value: Any, *, has_bigint: bool) -> Any:
        """Put the exact digits where the script wrote a rounded integer into a string, such as a URL."""
        if not self.by_double:
            return value

        def mend(match: re.Match[str]) -> str:
            digits = match[0]
            # A dash before the digits may be a sign or a separator.
            sign, unsigned = ("-", digits[1:]) if digits.startswith("-") else ("", digits)
            double = self._printed.get(digits) or self._printed.get(unsigned) or self._printed.get(f"-{unsigned}")
            if double is None:
                return digits
            if digits in self._quoted or (has_bigint and int(digits) in self.by_double[double]):
                return digits
            return f"{sign}{abs(self._exact(double))}"

        return json.loads(_INTEGER.sub(mend, json.dumps(value, ensure_ascii=False)))

    def _number(self, digits: str) -> int | float:
        double = float(digits)
        if abs(double) < _FIRST_UNSAFE:
            return int(double) if double.is_integer() else double
        if double in self.by_double:
            return self._exact(double)
        if int(double) not in INT_RANGE:
            return double
        self._has_computed = True
        return int(double)

    def _exact(self, double: float) -> int:
        first, *others = sorted(self.by_double[double])
        if others:
            raise InvalidError(
                f"the result holds a number that may be {first} or {others[0]}, which a script cannot tell apart "
                "since they are above 2^53; pass such integers as strings"
            )
        return first

    @cached_property
    def _printed(self) -> dict[str, float]:
        """Doubles by their printed forms. Digits that came as a string are left out: a script may edit those."""
        doubles = {float(digits) for text in self._texts for digits in _JSON_INTEGER.findall(text)}
        return {digits: double for double in doubles & self.by_double.keys() for digits in _printed_forms(double)}

    @cached_property
    def _quoted(self) -> set[str]:
        """Digits that stood in a string, and so can reach the result without ever being a number."""
        counts: Counter[str] = Counter()
        for text in self._texts:
            counts.update(_INTEGER.findall(text))
            counts.subtract(_INTEGER.findall(_JSON_STRING.sub('""', text)))
        return set(+counts)


def _bigint(digits: str) -> int:
    if len(digits) > 300:
        raise InvalidError(f"the result holds an integer of {len(digits):,} digits; pass it as a string")
    return int(digits)


def _printed_forms(double: float) -> tuple[str, ...]:
    """In full, with the fewest digits that identify it, and as Jsonnet's %d gets it by dividing again and again."""
    divided, rest = "", abs(double)
    while rest:
        divided, rest = f"{rest % 10:.0f}{divided}", float(math.floor(rest / 10))
    return f"{double:.0f}", str(int(Decimal(repr(double)))), f"-{divided}" if double < 0 else divided
