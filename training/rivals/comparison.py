"""Compares the rules with their fitted rivals, on the logs of owners that each fit left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from training import fit
from training.rivals import breaks, splits, steps
from training.rivals.reading import ParsedLog, assemble
from tuimon.core.inference.loss_model import LossModel


def compare(logs: Sequence[ParsedLog]) -> Iterator[str]:
    """A line for each question and kind of example, with how often each side is right."""
    for question, module in (("splits", splits), ("steps", steps), ("breaks", breaks)):
        examples = [each for log in logs for each in module.examples(log)]
        models = fit.fit_by_fold(examples)
        tallies: dict[str, Counter[str]] = {}
        for each in examples:
            if each.is_right_by_rules is not None:
                is_right = fit.outcome(models[fit.fold_of(each.owner)], each) == "right"
                tallies.setdefault(each.kind, Counter()).update(
                    all=1, rules=each.is_right_by_rules, model=is_right
                )
        if module is breaks:
            # The rules gave the answers of the real examples, so whole logs are counted in their place.
            tallies["real"] = _count_runs(logs, models)
        for kind, tally in tallies.items():
            yield f"{question}, {kind}: rules {tally['rules']}, model {tally['model']}, of {tally['all']}"


def _count_runs(logs: Sequence[ParsedLog], models: Sequence[LossModel]) -> Counter[str]:
    tally: Counter[str] = Counter()
    deciders = [breaks.by_model(model) for model in models]
    for log in logs:
        if (runs := log.labels.truth.get("runs")) and (index := assemble(log).index) is not None:
            by_model = breaks.read_with(log, deciders[fit.fold_of(fit.owner_of(log.labels))])
            tally.update(all=1, rules=len(index.launches) == runs, model=by_model == runs)
    return tally
