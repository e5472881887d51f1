"""What is wrong in a text of formulas, and where."""

from dataclasses import dataclass

from headrace.errors import DocumentError, Problem


@dataclass(frozen=True)
class Fault:
    line: int  # Within the text, from 1, as the column is.
    column: int
    text: str  # What is at fault. It is empty where something is missing at the end.
    message: str  # Whole: it quotes the text and gives the remedy.
    suggestion: str = ""  # The nearest right name, which can take the text's place.

    @property
    def position(self) -> str:
        return f"line {self.line}, column {self.column}"


class FormulaError(DocumentError):
    def __init__(self, faults: list[Fault]) -> None:
        self.faults = faults
        super().__init__(Problem("", fault.position, fault.message, text=fault.text) for fault in faults)
