import pkgutil
import re
from importlib import import_module

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tuimon import core
from tuimon.core.patterns import HintedPattern, LazyPattern, PatternSet, required_words
from tuimon.core.vocabulary import routine, troubles


def constants_of_type(kind):
    """The core's constants of this type, and the items of those that are a list or a dict."""
    found = {}
    for module in pkgutil.walk_packages(core.__path__, f"{core.__name__}."):
        for name, value in vars(import_module(module.name)).items():
            items = dict(enumerate(value)) if isinstance(value, list) else value
            for key, each in items.items() if isinstance(items, dict) else [("", value)]:
                if isinstance(each, kind):
                    found[f"{module.name.rpartition('.')[2]}.{name} {key}".strip()] = each
    return found


HINTED = constants_of_type(HintedPattern)


def test_every_lazy_pattern_compiles():
    patterns = constants_of_type(LazyPattern).values()
    assert {type(each.compiled) for each in patterns} == {re.Pattern}


@pytest.mark.parametrize("pattern", HINTED.values(), ids=HINTED)
@settings(max_examples=15, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_hint_is_found_in_every_text_that_its_expression_matches(pattern, data):
    matching = data.draw(st.from_regex(re.compile(pattern.expression)))
    assert pattern.hint.search(matching)


def test_an_expression_is_not_compiled_until_its_hint_is_found():
    pattern = HintedPattern(r"(unbalanced", hint="unb")
    assert pattern.search("loss") is None
    assert pattern.sub(lambda found: "", "loss") == "loss"
    assert not list(pattern.finditer("loss"))
    with pytest.raises(re.error):
        pattern.search("unbalanced")


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        (r"out of (?:host )?memory", {"out of "}),
        (r"\bsav(?:ed|ing) checkpoints?", {" checkpoint"}),
        (r"(?:killed|terminated) \d|^zsh", {"killed", "terminated", "zsh"}),
        (r"(?:a longer word){0,2}ab(?!a longer word)(?<=a longer word)", {"ab"}),
        (r"x{10,200}[a long class\]|(]\x1f\w+yz", {"yz"}),
        (r"(?:loss|\d)", {""}),
    ],
)
def test_the_required_words_leave_out_whatever_a_match_can_do_without(expression, words):
    assert required_words(expression) == words


WORDINGS = [
    line.strip()
    for name, wordings in (*vars(routine).items(), *vars(troubles).items(), *troubles.SIGNATURES.items())
    if isinstance(wordings, str) and not name.startswith("_") and name != "STEMS"
    for line in wordings.strip().splitlines()
]


@settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_set_finds_whatever_one_of_its_expressions_matches(data):
    expression = data.draw(st.sampled_from(WORDINGS))
    matching = data.draw(st.from_regex(expression, alphabet=st.characters(max_codepoint=0xFFFF)))
    assert PatternSet(["(?:unrelated) words", expression]).is_found_in(matching)
