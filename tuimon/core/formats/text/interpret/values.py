"""Finds the numbers that stand free in a line, each with its total, unit and running average."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tuimon.core.formats.text.interpret.sample_line import NumberField, SampleLine, Span
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.copying import replace

_DECIMAL = r"[-+]?(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_NOT_FINITE = r"[-+]?(?i:nan|infinity|inf)(?![A-Za-z_])"
NUMBER = rf"(?:[-+]?\d{{1,3}}(?:,\d{{3}})+(?![\d])(?:\.\d+)?|{_DECIMAL}|{_NOT_FINITE})"
MEASUREMENT = re.compile(r"\d\.\d")
# What follows the value in `loss:0.125acc:0.9`.
_GLUED_NAME = (
    r"(?:(?<=\d\d)(?:[A-Za-z][a-z]{2}|lr|(?:Val|Test|Train)(?:[ ]\w{1,20}){1,2})|(?<=\d)[Ll]oss)"
    r"\w{0,40}[:=][ ]?[-\d]"
)
VALUE = re.compile(
    rf"""
    (?=[-+_.\dnNiI])  # rules out most positions at once
    (?: (?<![A-Za-z0-9_.@/\\^'])(?<![A-Za-z0-9][-+]) | (?<=[^A-Za-z]') | (?<=\.\.)
      | (?<=(?i:epoch))[-_]?(?=\d) | (?<=(?i:step|iter))[-_]?(?=\d) | (?<=(?i:loss))(?=\d+\.\d)
      | (?:(?<=\slr)|(?<=\sacc))(?=\d+\.\d+(?:[\s,]|$)|\de-) )
    (?P<number>{NUMBER})(?:(?<=[nf])\.0\b)?  # Lightning pads `nan` and `inf` like digits
    (?:(?<=\d\d)(?P<exponent>f-?|D[-+])\d\d?\b)?  # as Julia and Fortran write it
    (?![\d_]|\.\d|-(?!th\b|(?i:epoch|iter|step)\ ?[(\[:])[A-Za-z]{{2}}|(?!{_GLUED_NAME})[A-Za-z]{{1,8}}[\d_])
    (?:(?P<scale>[kK])(?=/\d))?
    (?:\]?\ {{0,2}}(?:/|of\ |out\ of\ )\[?\ {{0,8}}(?P<total>{NUMBER})(?P<total_unit>[kKM]\b)?)?
    (?P<unit>%|(?!{_GLUED_NAME})[A-Za-zµ]{{1,10}}(?:/[A-Za-z]{{1,10}})?\b|/s(?:ec)?(?:/gpu)?\b)?
    """,
    re.VERBOSE,
)
_UNIT = re.compile(
    r" (%|[mµun]?s|secs?|seconds?|min(?:ute)?s?|hours?|[KMGT]i?B|dB"
    r"|[^\W\d][\w.]{0,15} ?(?:/|per )s(?:ec(?:ond)?)?"
    r"|m?s(?:ec)?/\w{1,10})(?![\w/]|[:=]| +[:=] *[-\d]| +[-+]?\d)"
)
# What may follow a value and belongs to it: its running average, its error, the result of its ratio.
_AVERAGE = re.compile(
    rf" {{0,3}}\( {{0,8}}(?:(?i:avg|mean)[.:= ]{{1,3}})?(?P<number>{NUMBER})[^()]{{0,24}}\)"
)
_ERROR = re.compile(rf" ?(?:±|\+/?-) ?{NUMBER}")
_RATIO_RESULT = lazy_pattern(rf" ?(?:= ?|\( ?)(?P<number>{NUMBER})(?: ?%)?")
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}


@dataclass
class Pair:
    """A number and its name, which is empty if it has none. Never changed; frozen, it copies slowly."""

    name: str
    number: NumberField
    span: Span
    name_span: Span = (0, 0)
    # The number as it is written.
    written: str = ""
    unit: str = ""
    total: NumberField | None = None
    average: NumberField | None = None
    # Whether a sign such as `=` stands between name and number, rather than a space.
    has_separator: bool = False
    is_bracketed: bool = False
    # Whether it is a cell of a table, named by the header.
    is_cell: bool = False
    # The text between the pair before and this one's name.
    before: str = ""
    # The name of the brackets that it stands in, as in `tot[loss=1]` or `'val': {'loss': 1}`.
    group: str = ""

    @property
    def is_integer(self) -> bool:
        return self.written.replace(",", "").isdigit()

    @property
    def is_surely_integer(self) -> bool:
        """Many programs print a first value of 0.0 as `0`, which says nothing of the values to come."""
        return self.is_integer and self.written != "0"


def read_value(line: SampleLine, value: re.Match[str]) -> tuple[Pair | None, int]:
    """A pair with no name yet, and where it ends."""
    text, end, unit = line.rest, value.end(), value["unit"] or ""
    if not unit and (spaced := _UNIT.match(text, end)):
        unit, end = spaced[1], spaced.end()
    number = line.number(value.span("number"), _SCALES.get(value["scale"] or unit, 1))
    if number is None:
        return None, end
    if value["exponent"]:
        number = replace(number, exponent_sign=-1 if value["exponent"].endswith("-") else 1)
    total = value["total"] and line.number(value.span("total"), _SCALES.get(value["total_unit"], 1))
    average = None
    if follower := (_RATIO_RESULT if total else _AVERAGE).match(text, end):
        average, end = line.number(follower.span("number")), follower.end()
        if unit == "%" and not total and text.startswith("/", follower.end("number")):
            # `67.4% (6742/10000)` is itself the share of all that has been counted.
            average = number
    elif follower := _ERROR.match(text, end):
        end = follower.end()
    span = (value.start("number"), value.end())
    pair = Pair("", number, span, written=value["number"], unit=unit, total=total or None, average=average)
    return pair, end
