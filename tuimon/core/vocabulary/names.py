"""Tells from the name of a number what it is: a loss, a score, a speed, and of which split."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from tuimon.core.model import Better, Series, Split
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary.languages import in_english


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


SPLITS: dict[str, Split] = {
    **dict.fromkeys(
        word_set("train training trained learn trn tr trainset traning trainning trainig"), "train"
    ),
    **dict.fromkeys(
        word_set("val valid validation validating validate vali dev eval evaluation evaluating evaluate"),
        "val",
    ),
    **dict.fromkeys(
        word_set(
            "evaluated validated cv vld va valset devset holdout heldout oob oof crossval validaton validtion"
        ),
        "val",
    ),
    **dict.fromkeys(
        word_set("evl vaild vaildation valdiation valiation validataion evalution evaluaton"), "val"
    ),
    **dict.fromkeys(word_set("test testing tested tst te testset"), "test"),
}
LOSSES = word_set("loss losses")
# Other names for the objective, from the surest to the least sure.
LOSS_ALIASES = (
    word_set("cost xent logloss mlogloss crossentropy nll ce bce objective obj criterion elbo"),
    word_set("ppl perplexity"),
    word_set("mse rmse mae l1 l2 err error bpc bpb"),
)
# The `loss_rank` of the first of those. Lower ranks have the word `loss`.
FIRST_ALIAS_RANK = 3
RANK_OF_A_PART = 2
# A loss that is called only this is the whole loss, not a part of it.
TOTAL_WORDS = word_set(
    "total tot overall all avg ave average mean running batch current cur epoch step iter lm sum "
    "now combined final joint multitask full whole token"
)
# These make a loss the average of the one that is printed beside it.
_AVERAGE_WORDS = word_set("avg ave average mean running smoothed smooth ema moving")
# These make it the value of one batch.
_LATEST_WORDS = word_set("batch step iter current cur now s")
# A loss with one of these is added to the objective, and is seldom all of it.
_SIDE_LOSS_WORDS = word_set(
    "aux auxiliary reg regularization regularisation penalty decay balance balancing router"
)
# These are side terms only beside another loss: alone, `kl_loss` is the objective of a distillation.
_REGULARISERS = word_set("kl kld entropy ent")
NOT_A_LOSS = word_set(
    "scale scaler scaling weight weights coef coeff factor lambda fn type best min max std untrained"
)
# `loss_alpha` is a setting of a loss, though `alpha_loss` is a loss.
_LOSS_SETTINGS = word_set("alpha beta gamma margin temperature threshold ratio")
# GANs, actor-critic methods and YOLO print such losses with no total, and none of them is the main one.
_SEPARATE_LOSS_WORDS = word_set(
    "g d gen generator dis disc discriminator actor critic policy value vf objective box dfl"
)
# Words of other things that trainings print, many of which fall as a loss does.
SELDOM_LOSSES = NOT_A_LOSS | word_set(
    "epsilon eps alpha beta gamma tau sigma temp temperature entropy explore exploration noise grad gradient "
    "mem memory gpu cpu len length size tokens ratio rate fraction frac clip variance var adv advantage "
    "threshold thresh thr fpr fnr tpr data load loading fetch forward fwd backward bwd space disk capacity"
)
TIMES = word_set(
    "time times timer timing sec secs second seconds ms elapsed eta duration dur dt wall walltime runtime "
    "latency remaining remain hours minutes took spent reader"
)
TIME_UNITS = word_set("s ms us sec secs second seconds min mins minute minutes h hour hours")
SIZE_UNITS = word_set("B KB KiB MB MiB GB GiB")
THROUGHPUTS = word_set("throughput thoughput thrpt speed fps sps tps ips wps ups qps tgs")
REWARDS = word_set("reward rewards rew rwrd return returns")
# Scores of quality, which a line of their own most often reports for held-out data.
HIGHER = word_set(
    "acc accuracy accu f1 auc auroc aucroc auprc ap map ar precision prec recall bleu rouge meteor cider "
    "iou miou dice psnr ssim top em match ndcg mrr hr hit hits score r2 mcc pearson spearman correlation "
    "kappa fscore macc aacc mdice jaccard sensitivity specificity nmi ari chrf pesq stoi sdr sisdr "
    "iu fwiou dsc aupr auprc prauc rocauc ccc pcc plcc srcc srocc qwk spice success"
)
LOWER = word_set(
    "wer cer ler ter fid kid lpips eer mape smape absrel sqrel epe mpjpe hd ade fde niqe chamfer"
)
# These take a pass of ranking or of generation, which trainings spend only on held-out data.
_COSTLY_SCORES = word_set("ndcg mrr bleu rouge meteor cider fid")
_RUNNING_SCORES = word_set("acc accuracy")
# A number after one of these is part of a sentence.
FUNCTION_WORDS = word_set(
    "a an the and or to of in on at by for from with than over after before about into under as are has have "
    "had be been not using took got found reached only all every per"
)
KNOWN = frozenset().union(
    LOSSES, *LOSS_ALIASES, THROUGHPUTS, REWARDS, HIGHER, LOWER, word_set("lr norm gnorm kl")
)
_REPORT_WORDS = KNOWN | TOTAL_WORDS | TIMES | word_set("set e")

_WORD = re.compile(r"m(?:AP|IoU)|IoU|\b[FfLlRr][12]\b|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_COMPOUND_ENDS = ("loss", "acc", "accuracy", "ppl")
_COMPOUND = lazy_pattern(rf"(train|valid|val|test|eval|dev|total|avg|mean)?(.*?)({'|'.join(_COMPOUND_ENDS)})")
_SPLIT_AT_END = re.compile(r"(loss|acc)(train|valid|val|test)")
_PER_SECOND = re.compile(r"(?:/|[\W_]per[\W_]|(?<=[a-z])Per)\s?(?:[sS]|[sS]ec|[sS]econds?)(?![a-z])")
_THINGS_A_SECOND = re.compile(r"(?i)(?:toks?|tokens|imgs?|images|samples|examples|words)[-_]s(?:ec)?")
_RECORD = lazy_pattern(
    r"(?i)\b(?:min|max|low|high|top|small|larg)\w*(?: \w+){0,3} so far"
    r"|\b(?:improv(?:ed|ing)|decreased|increased|better model)\b"
    r"|\b(?:max(?:imum)?|highest)[ _](?:\w{1,10}[ _])?acc"
)
# A score among the first few results, as `R@1`, `P@10` and `Rank-1`.
_AT_RANK = re.compile(r"(?<![A-Za-z])(?:[A-Za-z]{1,8}@\d{1,3}|Rank-[1-9]\d?)$")
_DETECTION_SCORE = lazy_pattern(r"(?i)mAP[_@ ]?(?:0?\.5|50(?!\d))")
_SHORT_LOSS = re.compile(r"^[lL]_(?!rate)(?=[A-Za-z])")
_RESPELLED = {
    **dict.fromkeys(word_set("learningrate lrate lrs"), "lr"),
    **dict.fromkeys(
        word_set("accs accuracies accurancy accuray acuracy acurracy accurracy accuarcy"), "accuracy"
    ),
    "losss": "loss",
    "grdn": "gnorm",
}
_THRESHOLDS = word_set("threshold thresholds thresh thres thr")
_PHRASES = {
    ("cross", "entropy"): "crossentropy",
    ("learning", "rate"): "lr",
    ("learn", "rate"): "lr",
    **{(score, word): score for score in ("dice", "jaccard", "iou") for word in ("coef", "coeff")},
    **{(score, word): "threshold" for score in ("iou", "score") for word in _THRESHOLDS},
    ("std", "dev"): "std",
    ("held", "out"): "heldout",
    **{("function", word): "objective" for word in ("value", "val")},
    ("log", "loss"): "logloss",
    ("multi", "task"): "multitask",
    ("abs", "rel"): "absrel",
    ("sq", "rel"): "sqrel",
}
# A split that is cut down to a letter or two, before or after the rest: `VAcc`, `t_loss`, `loss_v`, `TL`.
_SHORT_SPLIT = lazy_pattern(
    r"(?i)(?P<first>tr|te|[tv])[_. -]?(?P<after>[a-z]\w*)|(?P<before>\w+)_(?P<last>[tv])"
)
# Bounds the work on a huge name.
_MAX_NAME_CHARS = 200
_cached = lru_cache(maxsize=1 << 14)


@_cached
def words(name: str) -> tuple[str, ...]:
    """`valLoss`, `val/loss`, `VAL_LOSS` and `valloss` all give `val`, `loss`."""
    found: list[str] = []
    for word in map(str.lower, _WORD.findall(in_english(_SHORT_LOSS.sub("loss_", name[:_MAX_NAME_CHARS])))):
        compound = word.endswith(_COMPOUND_ENDS) and word not in KNOWN and _COMPOUND.fullmatch(word)
        if compound := compound or _SPLIT_AT_END.fullmatch(word):
            found += filter(None, compound.groups())
        elif found and (found[-1], word) in _PHRASES:
            found[-1] = _PHRASES[found[-1], word]
        elif found and found[-1] in ("f", "l", "r") and found[-1] + word in KNOWN:
            found[-1] += word
        else:
            found.append(_RESPELLED.get(word, word))
    return tuple(found)


@_cached
def split_in(name: str) -> Split | None:
    """The first split that the name mentions."""
    return next((SPLITS[word] for word in words(name) if word in SPLITS), None)


def splits_of_line(line: Sequence[str]) -> list[Split | None]:
    """The split in each name of one line. A mere `v` needs a twin: `v_loss` can be a critic's."""
    short = [_short_split(name) for name in line]
    if not any(mark in ("v", "te") for mark, _ in short):
        return [split_in(name) for name in line]
    trained = {rest for mark, rest in short if mark in ("t", "tr")}
    twinned = {rest for mark, rest in short if mark == "v"}.intersection(map(str.lower, line))
    splits = []
    for name, (mark, rest) in zip(line, short, strict=True):
        has_twin = rest in trained or (rest in twinned and len(twinned) > 1)
        is_val = mark == "v" and (has_twin or rest in _RUNNING_SCORES)
        splits.append("val" if is_val else "test" if mark == "te" and has_twin else split_in(name))
    return splits


@_cached
def _short_split(name: str) -> tuple[str, str]:
    """The letters that may stand for a split, and the rest of the name. Both are empty if there are none."""
    found = _SHORT_SPLIT.fullmatch(name.lower())
    return (found["first"] or found["last"], found["after"] or found["before"]) if found else ("", "")


def label(series: Series) -> str:
    """The log's own spelling, with the split in front where that does not tell it."""
    says_split = series.split == "train" or split_in(series.name)
    return series.name if says_split else f"{series.split} {series.name}"


def spellings(name: str, split: Split) -> tuple[str, str]:
    """How settings refer to a series: with its split in front, or by its name, which others may share."""
    return f"{split} {name}", name


@_cached
def bare(name: str) -> str:
    """The name without its split and spelling, so that `loss`, `train/loss` and `Train Loss` line up."""
    return " ".join(word for word in words(name) if word not in SPLITS) or name.lower()


@_cached
def is_known(name: str) -> bool:
    """Whether the name is one that trainings commonly measure."""
    return (not KNOWN.isdisjoint(words(name)) or bool(_AT_RANK.search(name))) and not is_time(name)


def is_of_a_report(word: str) -> bool:
    """Whether one of `words` is a number, or a usual part of the name of a result."""
    return word.isdigit() or word in SPLITS or word in _REPORT_WORDS


@_cached
def is_time(name: str) -> bool:
    """Whether the name is that of a duration."""
    parts = words(name)
    is_cost = parts[-2:] in (("batch", "cost"), ("data", "cost"))
    return is_cost or (not TIMES.isdisjoint(parts) and LOSSES.isdisjoint(parts) and not is_throughput(name))


@_cached
def is_throughput(name: str) -> bool:
    parts = words(name)
    is_count = "/total_" in name and THROUGHPUTS.isdisjoint(words(name.rpartition("/")[2]))
    return bool(_PER_SECOND.search(name) or _THINGS_A_SECOND.fullmatch(name)) or (
        not THROUGHPUTS.isdisjoint(parts) and (LOSSES | REWARDS).isdisjoint(parts) and not is_count
    )


def is_measured_in_training(name: str) -> bool:
    """Whether a score is one that training loops keep of their own batches, unlike BLEU or mAP."""
    return not _RUNNING_SCORES.isdisjoint(words(name))


def is_worded_result(name: str, *, is_bracketed: bool) -> bool:
    """As in `correct (41.6)` and `Evaluation over 10 episodes: 90.5`, which read as parts of sentences."""
    return (name == "correct" and is_bracketed) or name.startswith("Evaluation over ")


def is_error_rate(name: str) -> bool:
    return words(name)[-2:] == ("error", "rate")


def is_side_loss(name: str) -> bool:
    """Whether the name is that of a term beside the objective, as `aux_loss` is."""
    return not _SIDE_LOSS_WORDS.isdisjoint(words(name))


def is_one_of_several_losses(name: str) -> bool:
    return not _SEPARATE_LOSS_WORDS.isdisjoint(words(name))


def is_total_of_one_network(name: str) -> bool:
    """As `Gen Loss Total` is, unlike `total_variation_loss`."""
    return {"total", "loss"} <= set(words(name)) and is_one_of_several_losses(name)


def is_derived_from(name: str, other: str) -> bool:
    """Whether the loss only follows the other: as its average, its perplexity or its regulariser."""
    if not _REGULARISERS.isdisjoint(words(name)):
        is_objective = _REGULARISERS.isdisjoint(words(other)) and not is_side_loss(other)
        return is_objective and not LOSSES.isdisjoint(words(other))
    if (loss_rank(name) or 0) > FIRST_ALIAS_RANK:
        is_perplexity = not LOSS_ALIASES[1].isdisjoint(words(name))
        return not LOSS_ALIASES[0].isdisjoint(words(other)) or (is_perplexity and loss_rank(other) in (0, 1))
    if name.endswith("_epoch"):
        # Lightning's mean of the steps.
        return other == name.removesuffix("epoch") + "step"
    own, others = (set(bare(each).split()) - LOSSES for each in (name, other))
    is_latest = loss_rank(other) in (0, 1) and others <= _LATEST_WORDS
    return is_latest and bool(own) and own <= _AVERAGE_WORDS


def is_measured_held_out(name: str) -> bool:
    """Whether a score is one that only evaluations compute, as NDCG is."""
    return not _COSTLY_SCORES.isdisjoint(words(name)) or bool(_DETECTION_SCORE.search(name))


def is_record(text: str) -> bool:
    """Whether the words tell of the best value so far, rather than of a new one."""
    return "best" in words(text) or bool(_RECORD.search(text))


@_cached
def is_lr(name: str) -> bool:
    parts = words(name)
    return "lr" in parts and word_set("loss decay scale mult multiplier factor ratio").isdisjoint(parts)


@_cached
def is_reward(name: str) -> bool:
    return not REWARDS.isdisjoint(words(name)) and word_set("std min max loss len").isdisjoint(words(name))


@_cached
def loss_rank(name: str) -> int | None:
    """How surely the name is the main objective, 0 being the surest. None if it is no loss.

    0 and 1 are the whole loss, 2 is a loss that may be a part, and 3 and up are other names for one.
    """
    parts = [word for word in words(name) if word not in SPLITS and word != "s"]
    if not NOT_A_LOSS.isdisjoint(parts) or is_time(name) or not _LOSS_SETTINGS.isdisjoint(parts[-1:]):
        return None
    if not LOSSES.isdisjoint(parts):
        others = set(parts) - LOSSES
        if not others:
            return 0
        return 1 if others <= TOTAL_WORDS or name.lower().endswith("/loss") else 2
    # TRL's `objective/kl` and `objective/scores` are what its objective is made of.
    if "norm" in parts or "size" in parts or name.startswith("objective/"):
        return None
    return next(
        (
            FIRST_ALIAS_RANK + rank
            for rank, aliases in enumerate(LOSS_ALIASES)
            if not aliases.isdisjoint(parts)
        ),
        None,
    )


@_cached
def better(name: str) -> Better | None:
    """Which way the number should move, if its name tells. COCO's `@[ maxDets=100 ]` is no part of that."""
    parts = words(name.partition("@[")[0])
    if loss_rank(name) is not None or not LOWER.isdisjoint(parts):
        return "lower"
    if is_time(name) or not NOT_A_LOSS.isdisjoint(parts):
        return None
    return "higher" if not HIGHER.isdisjoint(parts) or is_reward(name) or _AT_RANK.search(name) else None
