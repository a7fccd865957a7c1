"""Follows the prompts, answers and tool output that a job prints, so that none of it is read as data.

A passage of such text opens at a label such as `Response:`, at a chat tag, at a question, or at the header
of a table of completions. Nothing marks its end, so it lasts until a line that only the job would write:
one of a shape that was read before, one with a timestamp, or one with measurements as programs print them.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.schema import MetricColumn
from tuimon.core.formats.text.messages import PlainMessage, without_prefixes
from tuimon.core.store.saved import saved_type
from tuimon.core.vocabulary import model_text as wording
from tuimon.core.vocabulary import names, phrases

# A passage that was opened by mistake costs no more lines than this.
_MAX_LINES = 1000
_BOX_CHARACTERS = tuple("|+│┃║├┝┞┟┠┡┢┣╞╟╠└┗╚╰┌┏╔╭")
_EVERYDAY_METRICS = names.word_set(wording.EVERYDAY_METRICS)
_DECORATION = r"[\W_]{0,80}?"
_MIN_LABELLED_WORDS = 3
_MAX_SENTENCE_WORDS = 3
# A prefix, and whether a line is prose, show within so many first characters.
_PREFIX_CHARS, _PROSE_CHARS = 48, 200


class _Patterns:
    """Compiled on first use, since most logs need none of them."""

    def __init__(self) -> None:
        qualifier = rf"(?:(?:{wording.QUALIFIERS})(?: #?\d+)?\W{{0,3}}[ _]){{0,2}}"
        self.label = re.compile(
            rf"(?i){_DECORATION}(?:(?:(?:step|epoch|iter|rank)[ =])?\d+\W{{1,4}})?{qualifier}"
            rf"(?P<word>(?P<tool>{wording.TOOL_LABELS})|{wording.LABELS}|(?P<weak>{wording.WEAK_LABELS})"
            rf"|(?P<title>{wording.TITLES}))s?(?:[ _](?:{wording.QUALIFIERS}))?"
            r"(?P<number> ?[#\[]?\d+(?:/\d+)?\]?)?"
            r"(?: ?\([^()]{1,40}\)| (?:at|@|for|from) (?:step|epoch|iter\w*) \d+)?"
            r"(?: ?(?:\*\*)?[:：\]](?P<text>.*)|(?P<rule> ?[-=*#─━]{3,}) *)$"
        )
        self.tag = re.compile(
            rf"(?i) *(?:<(?:{wording.TAGS}|{wording.TOOL_TAGS})>|(?:<\w+>)?(?:{wording.CHAT_MARKS}))"
        )
        self.title = re.compile(
            rf"(?i)(?:[-=*#─━]{{2,}} ?(?:\w+ )?(?:{wording.LABELS}|{wording.TITLES})s?\b.{{0,60}}"
            rf"|(?:[a-z]+ ){{0,4}}(?:{wording.LABELS})s?(?:(?: [a-z]+){{1,5}}:)?)$"
        )
        self.counted_generation = re.compile(r"(?i)\W*generation\W{0,3}\d")
        self.question = re.compile(r"(?:[^\s=]+ ){6,}[a-z]+\?$")
        self.tool_tag = re.compile(rf"<(/?)(?:{wording.TOOL_TAGS})>")
        self.table_header = re.compile(
            rf"(?i)[|│┃║].*?(?<=[|│┃║]) *(?:model )?(?:{wording.LABELS}|query)s? *[|│┃║](?!.*\d)"
        )
        self.frame = re.compile(r' *File "([^"]*)", line \d')
        self.sandbox = re.compile(wording.SANDBOX_FILES)
        self.long_rule = re.compile(r"[-=*#_~─━═]{20,}")
        self.setting = re.compile(r"""[\s'"-]*[A-Za-z]+[_.]\w+['"]? *[:=]|[A-Za-z][\w ]{0,30}: +\S+$""")
        self.sentence = re.compile(
            r"(?i)\b(?:the|we|you|i|he|she|they|it|is|are|so|therefore|thus|let|if|that|then|means|should)\b(?![/=:])"
        )
        self.arithmetic = re.compile(
            r"[$€£₹\\]|\d%? ?[*×÷] ?[\d(]|[\d)]%? [-+x/] [\d(][^|,]*=|= ?[-\d.]+%? ?="
        )
        self.may_measure = re.compile(r"\d\.\d|\de-\d|\d%\||\bnan\b")
        self.precise = re.compile(r"\d\.\d{3}|\de-\d|\bnan\b")
        self.program_tag = re.compile(r"(?:[a-z/][\w./-]*(?::\d+)?|[A-Z]+): |\[|\w+Warning: ")


_patterns = cache(_Patterns)


class Author(Enum):
    """Who wrote a line that stands in a passage."""

    MODEL = auto()
    # The job did, and the passage may go on after it.
    JOB = auto()
    # The job did, and the passage is over.
    JOB_AGAIN = auto()


@saved_type
@dataclass
class Passage:
    """An open passage of text that a model or its tool wrote."""

    is_table: bool = False
    # It came before any point, where the settings are printed.
    is_before_training: bool = False
    # Lines of text since the last label.
    lines: int = 0
    is_in_fence: bool = False
    is_in_tool_output: bool = False
    is_in_traceback: bool = False
    # The line before announces a quotation, as one that ends in a colon does.
    is_introduced: bool = False

    def author_of(
        self, line: str, known: Interpretation | None, interpret: Callable[[], Interpretation]
    ) -> Author:
        """Take in the next line. `known` is its interpretation if the job has printed its shape before."""
        if known and known.has_metrics and known.has_counter:
            return Author.JOB_AGAIN
        message = _first_message(line)
        text = message.text.strip()
        if self.is_table:
            return Author.MODEL if text.startswith(_BOX_CHARACTERS) else Author.JOB_AGAIN
        if not text:
            return Author.MODEL
        if self.take_opening(text, has_points=True):
            return Author.MODEL
        if message.has_timestamp or self.lines >= _MAX_LINES:
            return Author.JOB_AGAIN
        author = self._author_of_traceback(message.text) or self._author_of_text(message, known, interpret)
        if author is Author.MODEL:
            self._follow_blocks(text)
        return author

    def take_opening(self, text: str, has_points: bool) -> bool:
        """Whether the message is a label or a tag. If it is, the passage goes on afresh from it."""
        label = _patterns().label.match(text)
        if label:
            opens = _introduces_text(label, has_points)
        else:
            opens = bool(_patterns().tag.match(text)) or (has_points and _is_title(text))
        # In a genetic search or in self-play, a generation is a counter.
        if not opens or _patterns().counted_generation.match(text):
            return False
        self.is_in_fence = self.is_in_traceback = False
        self._follow_blocks(text)
        if label and not (label["text"] or "").strip():
            # A job can print `Response:` and die while it generates one.
            self.lines, self.is_introduced = 0, bool(label["tool"] or label["word"].lower() == "output")
        else:
            self.lines, self.is_in_traceback = 1, "Traceback (most" in text
        return True

    def _follow_blocks(self, text: str) -> None:
        self.lines += 1
        if text.count("```") % 2:
            self.is_in_fence = not self.is_in_fence
        if tags := _patterns().tool_tag.findall(text):
            self.is_in_tool_output = not tags[-1]
        opens_fence = self.is_in_fence and "```" in text
        self.is_introduced = opens_fence or text.endswith(":")

    def _author_of_traceback(self, text: str) -> Author | None:
        """None if the line is no part of a traceback. Unless one is plainly quoted, its frame decides."""
        if "Traceback (most" in text:
            self.is_in_traceback = self.is_introduced or self.is_in_tool_output
            return Author.MODEL
        if self.is_in_traceback:
            self.is_in_traceback = text.startswith(" ")
            return Author.MODEL
        if frame := _patterns().frame.match(text):
            self.is_in_traceback = self.is_in_tool_output or bool(_patterns().sandbox.fullmatch(frame[1]))
            return Author.MODEL if self.is_in_traceback else Author.JOB_AGAIN
        return None

    def _author_of_text(
        self, message: PlainMessage, known: Interpretation | None, interpret: Callable[[], Interpretation]
    ) -> Author:
        text, patterns = message.text.strip(), _patterns()
        if self.is_in_tool_output:
            return Author.MODEL
        if patterns.long_rule.fullmatch(text) and self.lines:
            return Author.JOB_AGAIN
        if known and (known.has_metrics or known.lists_settings) and not self.is_in_fence:
            return Author.JOB_AGAIN
        if patterns.may_measure.search(text) and self._is_measurement(text, interpret):
            return Author.JOB_AGAIN
        if event := phrases.classify(text, message.level):
            is_own = not self.is_introduced and _is_event_of_job(message, event, is_known=known is not None)
            return Author.JOB if is_own else Author.MODEL
        if self.is_in_fence:
            return Author.MODEL
        if not self.lines and message.text.startswith("  ") and patterns.setting.match(text):
            # The label was a section of a listing.
            return Author.JOB_AGAIN
        if text.startswith("Namespace(") or (self.is_before_training and patterns.setting.match(text)):
            return Author.JOB_AGAIN
        is_known_line = known and (known.mappings or known.is_setting or known.is_row or known.heading.split)
        return Author.JOB if is_known_line or _is_heading_of_results(text) else Author.MODEL

    def _is_measurement(self, text: str, interpret: Callable[[], Interpretation]) -> bool:
        """Whether the line is a progress bar, or holds numbers as a program prints them."""
        patterns = _patterns()
        is_precise = bool(patterns.precise.search(text))
        # `the test loss is 0.312` can be the job's, though it is a sentence.
        may_be_sentence = is_precise and (self.is_before_training or names.split_in(text) in ("val", "test"))
        sentence_words = len(patterns.sentence.findall(text))
        if patterns.arithmetic.search(text) or sentence_words > (
            _MAX_SENTENCE_WORDS if may_be_sentence else 0
        ):
            return False
        found = interpret()
        if any(mapping.schema.is_bar for mapping in found.mappings):
            return True
        metrics = [metric for each in found.mappings for metric in each.schema.metrics if metric.is_named]
        usual = [metric for metric in metrics if metric.is_known and metric.role != "lr"]
        if found.has_counter and (len(usual) > 1 or (metrics and is_precise)):
            return True
        if self.is_in_fence:
            return False
        return (found.is_row and is_precise) or any(is_precise or _is_technical(metric) for metric in usual)


def open_passage(line: str, has_points: bool) -> Passage | None:
    """The passage that the line opens, if it opens one. `has_points` says whether training has begun."""
    *earlier, last = without_prefixes(line)
    # A label can land after a progress bar, but a bar that holds values is worth more than the label.
    if any("=" in message.text for message in earlier):
        return None
    text = last.text.strip()
    if earlier and text.startswith("Traceback"):
        text = f"{earlier[-1].text.strip()} {text}"
    if _patterns().table_header.match(text):
        return Passage(is_table=True)
    passage = Passage(is_before_training=not has_points)
    is_question = _patterns().question.match(text) and last.text == line and not phrases.classify(text)
    if has_points and is_question:
        return replace(passage, lines=1)
    return passage if passage.take_opening(text, has_points) else None


def _first_message(line: str) -> PlainMessage:
    may_have_prefix = line.lstrip()[:1] in "([" or re.search(
        r"\d[:/-]\d|^\d+: |INFO|WARN|ERROR", line[:_PREFIX_CHARS]
    )
    return next(without_prefixes(line)) if may_have_prefix else PlainMessage(line, None, has_timestamp=False)


def _introduces_text(label: re.Match[str], has_points: bool) -> bool:
    """Whether a label stands before a model's text, rather than before a setting or a measurement."""
    text = (label["text"] or "").strip()
    is_like_a_setting = label.string.lstrip(" '\"-")[:1].islower() or label.string.startswith(("'", '"'))
    if not has_points and (label["weak"] or label["title"] or is_like_a_setting):
        return False
    if not text:
        return True
    if re.match(r"\W*(?:[\w/ -]{0,24}[:= ] ?)?-?\d+\.\d+(?:\W*$|\S* *[,|]| +\S+[:=])", text):
        return False
    is_plain_label = not (label["weak"] or label["title"]) and has_points and not text[0].isdigit()
    words = re.findall(r"(?<!\S)[^\W\d_]+[,.?!]?(?!\S)", text[:_PROSE_CHARS])
    if len(words) < _MIN_LABELLED_WORDS + 2 and re.search(r"\w[=:] ?-?\d", text):
        return False
    return is_plain_label or text.startswith("<") or len(words) >= _MIN_LABELLED_WORDS


def _is_title(text: str) -> bool:
    """As in `### Response` and `Completions of the policy:`, but not `=== samples: accuracy 0.9 ===`."""
    return bool(_patterns().title.match(text)) and not re.search(r"(?i)(?:loss|acc\w*)\W{1,3}\d", text)


def _is_technical(metric: MetricColumn) -> bool:
    """Whether a word problem would not use the name."""
    is_everyday = (set(names.words(metric.name)) & names.KNOWN) <= _EVERYDAY_METRICS
    return not is_everyday or metric.split in ("val", "test") or "/" in metric.name


def _is_heading_of_results(text: str) -> bool:
    """As in `Validation results:`."""
    words = text.split()
    return len(words) <= _MIN_LABELLED_WORDS and names.split_in(text) == "val" and not text.endswith(".")


def _is_event_of_job(message: PlainMessage, event: phrases.Meaning, is_known: bool) -> bool:
    """A model talks about errors and trainings in sentences. A job or its launcher reports them tersely."""
    kind, cause = event
    text, patterns = message.text.strip(), _patterns()
    if kind == "exception":
        return cause != "exception"
    if message.level or is_known:
        return True
    if patterns.program_tag.match(text):
        return True
    if patterns.sentence.search(text):
        return False
    if kind == "finish":
        return phrases.is_closing(text)
    return kind not in ("start", "error")
