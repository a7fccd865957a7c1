"""Parses and computes arithmetic over named values, such as `val_loss - loss`. Python never evaluates it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from tuimon.core.frozen import frozen
from tuimon.core.store.column import Floats

MAX_LENGTH = 200
MAX_DEPTH = 20
FUNCTIONS: dict[str, np.ufunc] = {
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
}
_SUMS: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract}
_PRODUCTS: dict[str, np.ufunc] = {"*": np.multiply, "/": np.divide}
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<name>[^\W\d][\w.@]*) | (?P<quoted>"[^"]+"|'[^']+') | (?P<symbol>\*\*|\S)""",
    re.VERBOSE,
)
# A number, the name of a value, or a function of the results before it.
Instruction = float | str | np.ufunc


class ExpressionError(ValueError):
    """The message says what is wrong, for the user."""


@frozen
class Expression:
    # In postfix order, so that computing it needs no recursion.
    instructions: tuple[Instruction, ...]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each for each in self.instructions if isinstance(each, str)))

    @np.errstate(all="ignore")
    def compute(self, values: Mapping[str, Floats | float]) -> Floats:
        """What has no value, such as the logarithm of a negative number, is NaN or infinite."""
        stack: list[Floats | float] = []
        for each in self.instructions:
            if isinstance(each, np.ufunc):
                stack[-each.nin :] = [each(*stack[-each.nin :])]
            else:
                stack.append(values[each] if isinstance(each, str) else each)
        return np.asarray(stack[0], float)


@lru_cache(maxsize=64)
def parse(text: str) -> Expression:
    """Raises ExpressionError."""
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression has {MAX_LENGTH} characters at most")
    return _ExpressionParser(text).expression()


class _ExpressionParser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str) -> None:
        self._tokens = list(_TOKEN.finditer(text))[::-1]
        self._output: list[Instruction] = []
        self._depth = 0

    def expression(self) -> Expression:
        self._sum()
        if self._tokens:
            raise self._expected("an operator")
        return Expression(tuple(self._output))

    def _sum(self) -> None:
        self._chain(_SUMS, self._product)

    def _product(self) -> None:
        self._chain(_PRODUCTS, self._signed_power)

    def _chain(self, operators: Mapping[str, np.ufunc], operand: Callable[[], None]) -> None:
        operand()
        while symbol := self._take(*operators):
            operand()
            self._output.append(operators[symbol])

    def _signed_power(self) -> None:
        """Every cycle of the grammar passes through here, so this is where the depth is bounded."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ExpressionError(f"an expression is nested {MAX_DEPTH} deep at most")
        if self._take("-"):
            self._signed_power()
            self._output.append(np.negative)
        else:
            self._value()
            if self._take("^", "**"):
                self._signed_power()
                self._output.append(np.power)
        self._depth -= 1

    def _value(self) -> None:
        if self._take("("):
            self._sum()
            self._close_bracket()
            return
        if not self._tokens or self._tokens[-1].lastgroup == "symbol":
            raise self._expected("a name or a number")
        token = self._tokens.pop()
        if token.lastgroup == "number":
            self._output.append(float(token[0]))
        elif token.lastgroup == "quoted":
            self._output.append(token[0][1:-1])
        elif self._take("("):
            self._call(token[0])
        else:
            self._output.append(token[0])

    def _call(self, name: str) -> None:
        if name not in FUNCTIONS:
            raise ExpressionError(f"no function is called {name}; try {', '.join(FUNCTIONS)}")
        self._sum()
        for _ in range(FUNCTIONS[name].nin - 1):
            if not self._take(","):
                raise self._expected(f"a comma and a second value for {name}")
            self._sum()
        self._close_bracket()
        self._output.append(FUNCTIONS[name])

    def _close_bracket(self) -> None:
        if not self._take(")"):
            raise self._expected("a closing bracket")

    def _take(self, *symbols: str) -> str | None:
        return self._tokens.pop()[0] if self._tokens and self._tokens[-1][0] in symbols else None

    def _expected(self, what: str) -> ExpressionError:
        if not self._tokens:
            return ExpressionError(f"expected {what} at the end")
        token = self._tokens[-1]
        return ExpressionError(f"expected {what} at column {token.start() + 1}, not {token[0]!r}")
