"""Restore the corpus, check or derive labels, score tuimon on it, or fit the loss model. See README.md."""

from __future__ import annotations

import hashlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from training.check import check_labels, describe
from training.corpus import (
    LABELS,
    SEALED,
    TELLING_SUFFIXES,
    CorpusError,
    LabelledLog,
    add_to_label_file,
    label_files,
    read_label_file,
    repository_stem,
)
from training.restore import read_files, read_logs, restore
from training.truth import plain_text, restored_logs


def run_restore(args: Namespace) -> int:
    restored, status = 0, 0
    for path in label_files(args.labels):
        try:
            logs = read_label_file(path)
            restore(logs, args.folder, args.clones)
            restored += len(logs)
        except CorpusError as error:
            print(error, file=sys.stderr)
            status = 1
    print(f"{restored} logs in {args.folder}")
    return status


def run_check(args: Namespace) -> int:
    faults = []
    for path in args.files:
        try:
            faults += _check_file(path, args.clones)
        except CorpusError as error:
            faults.append(str(error))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


def _check_file(path: Path, clones: Path | None) -> list[str]:
    logs = read_label_file(path)
    faults = []
    for log, content in zip(logs, read_logs(logs, clones), strict=True):
        found, log_faults = check_labels(log.truth, plain_text(content))
        print(log.name, *map(describe, found), sep="\n  ")
        faults += [f"{log.name}: {fault}" for fault in log_faults]
    return faults


def run_derive(args: Namespace) -> int:
    try:
        print(_derive(args))
    except CorpusError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _derive(args: Namespace) -> str:
    from training.derive import derive_labels, stored_series

    files = [f"{args.commit}:{path}" for path in (args.console, args.tracker)]
    console, tracker = read_files(args.repository, files, args.clones)
    checksum = hashlib.sha256(console).hexdigest()
    own_file = args.labels / f"{repository_stem(args.repository)}.json"
    if own_file.exists() and any(log.sha256 == checksum for log in read_label_file(own_file)):
        raise CorpusError(f"{args.console}: is labelled already")
    truth = derive_labels(plain_text(console), stored_series(args.tracker, tracker))
    if not truth["series"]:
        raise CorpusError(f"{args.console}: prints no series of {args.tracker}")
    log = LabelledLog(
        repository=args.repository,
        commit=args.commit,
        path=args.console,
        sha256=checksum,
        tool="unknown",
        truth=truth,
        tracker=args.tracker,
    )
    add_to_label_file(log, args.labels)
    return f"{log.name}: {len(truth['series'])} series"


def run_score(args: Namespace) -> int:
    # The other commands must work whatever state tuimon is in.
    from training.report import own_home, rows_of_log, table
    from training.score import judge, read_runs, totals

    logs = restored_logs(args.folder)
    if not logs:
        print(f"no labelled log in {args.folder}", file=sys.stderr)
        return 1
    judged, rows = [], []
    for log in logs:
        with own_home():
            runs = read_runs(log.path)
            judged.append(judge(log, runs))
            rows.append(rows_of_log(log, runs, judged[-1]))
        if args.verbose and log.path.resolve().parent.name != SEALED:
            for check, faults in judged[-1].items():
                for fault in faults:
                    print(f"{check:9}{log.path.stem}: {fault}")
    print(*table(rows), sep="\n")
    print(", ".join(f"{check} {right}/{count}" for check, (right, count) in totals(judged).items()))
    return 0


def run_fit(args: Namespace) -> int:
    from training import fit
    from training.rivals.comparison import compare
    from training.rivals.reading import ParsedLog
    from tuimon.core.inference.loss_model import WEIGHTS

    logs = [log for log in restored_logs(args.folder) if log.path.resolve().parent.name != SEALED]
    if not logs:
        print(f"no development log in {args.folder}", file=sys.stderr)
        return 1
    examples = [each for log in logs for each in fit.real_examples(log)]
    examples += fit.generated_examples(fit.GENERATED_LOGS)
    for kind, outcomes in fit.validate(examples).items():
        print(f"{kind}: {', '.join(f'{count} {outcome}' for outcome, count in outcomes.most_common())}")
    WEIGHTS.write_text(fit.weights_text(fit.fit(examples)))
    texts = [
        ParsedLog.of(log, log.path.read_bytes()) for log in logs if log.path.suffix not in TELLING_SUFFIXES
    ]
    print(*compare(texts), sep="\n")
    return 0


def main(arguments: list[str] | None = None) -> int:
    parser = ArgumentParser(prog="python -m training", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    restoring = commands.add_parser("restore", help="write every log and its labels into a folder")
    restoring.add_argument("folder", type=Path)
    restoring.set_defaults(run=run_restore)

    checking = commands.add_parser("check", help="check label files against their logs")
    checking.add_argument("files", nargs="+", type=Path)
    checking.set_defaults(run=run_check)

    deriving = commands.add_parser("derive", help="label a console from its own tracker's file")
    for name in ("repository", "commit", "console", "tracker"):
        deriving.add_argument(name)
    deriving.set_defaults(run=run_derive)

    for command in (restoring, deriving):
        command.add_argument("--labels", type=Path, default=LABELS, help="another folder of label files")
    for command in (restoring, checking, deriving):
        command.add_argument("--clones", type=Path, help="a folder of clones named OWNER+NAME, not GitHub")

    scoring = commands.add_parser("score", help="score tuimon on restored logs")
    scoring.add_argument("folder", type=Path)
    scoring.add_argument("-v", "--verbose", action="store_true", help="list the faults of unsealed logs")
    scoring.set_defaults(run=run_score)

    fitting = commands.add_parser("fit", help="refit the loss model, and write its weights into the package")
    fitting.add_argument("folder", type=Path)
    fitting.set_defaults(run=run_fit)

    args = parser.parse_args(arguments)
    return int(args.run(args))


if __name__ == "__main__":
    sys.exit(main())
