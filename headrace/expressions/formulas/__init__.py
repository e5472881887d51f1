"""Formulas: the rows of a Data Mapping task as text, one `$target$ = expression` a line.

Everywhere, `types` holds the declared type of each variable by its key. Any other variable is JSON.
"""

from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.formulas.families import label_of_added
from headrace.expressions.formulas.faults import Fault, FormulaError
from headrace.expressions.formulas.from_rows import read_rows
from headrace.expressions.formulas.parser import Line, Mention, Rename, parse
from headrace.expressions.formulas.printer import print_formulas
from headrace.expressions.formulas.slips import slips
from headrace.expressions.formulas.to_rows import write_rows
from headrace.expressions.formulas.tree import Types
from headrace.expressions.mapping import compile_mapping
from headrace.expressions.mapping.catalogue import ADDED
from headrace.expressions.values import check_nesting

__all__ = [
    "Fault",
    "FormulaError",
    "Line",
    "Mention",
    "beyond_google",
    "canonical",
    "outline",
    "slips",
    "to_formulas",
    "to_mapping",
]


def to_mapping(text: str, types: Types, rename: Rename = str) -> dict[str, Any]:
    """The FieldMappingConfig that a text stands for, with a row for each formula. Raises FormulaError with all faults.

    `rename` turns each reference as it is written, dollars included, into the one that is meant.
    """
    formulas, _, faults = parse(text, types, rename)
    if faults:
        raise FormulaError(faults)
    return write_rows(formulas, types)


def outline(text: str, rename: Rename = str) -> list[Line]:
    """What each formula sets and reads, as far as it can be read. Faults are left to `to_mapping`."""
    return parse(text, {}, rename)[1]


def to_formulas(mapping: Any, types: Types, rename: Rename = str) -> str:
    """The text that means the same as a decoded FieldMappingConfig. `rename` is the reverse of `to_mapping`'s.

    Raises DocumentError for a mapping that does not compile, and InvalidError where the text would be above a limit.
    """
    compile_mapping(mapping)
    return print_formulas(read_rows(mapping, types), types, rename)


def canonical(mapping: Any, types: Types) -> dict[str, Any]:
    """A mapping that compiles, without all that has no effect, so that each way to write it gives the same Plan."""
    rows = write_rows(read_rows(mapping, types), None)
    try:
        check_nesting(rows, "the mapping")
    except InvalidError:  # The wrappers of its literals were too much for one at the very limit.
        return dict(mapping)
    return rows


def beyond_google(mapping: Any) -> list[str]:
    """What a decoded FieldMappingConfig uses and Google lacks, such as `TRIM` or `value:SUM`, in sorted order."""
    found, pending = set(), [mapping]
    for node in pending:
        if isinstance(node, dict):
            for family in ADDED.keys() & node.keys():
                if isinstance(node[family], dict) and "functionName" in node[family]:
                    found.add(label_of_added(family, node[family]["functionName"]))
            if "element" in node and "initialValue" in node:
                found.add("a lambda that names its element")
        pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return sorted(found)
