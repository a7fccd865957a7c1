"""`tuimon completion`: a script that completes commands, flags and paths.

Completion libraries offer either commands or paths as the first word, and tuimon needs both.
"""

from __future__ import annotations

import shlex
from argparse import Action, ArgumentParser, Namespace

from tuimon.cli.options import COMMANDS, DEFAULT, command_parser

_BASH = """\
_tuimon() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} offered
  case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD-1]}} $current" in
{cases}
  esac
  COMPREPLY=($(compgen -W "$offered" -- "$current"))
}}
complete -o plusdirs -o default -F _tuimon tuimon"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(args: Namespace) -> int:
    actions = {name: command_parser(name)[1]._actions for name in (*COMMANDS, DEFAULT)}
    if args.shell == "zsh":
        print("autoload -U +X compinit bashcompinit && compinit && bashcompinit")
    print(_fish(actions) if args.shell == "fish" else _bash(actions))
    return 0


def _bash(actions: dict[str, list[Action]]) -> str:
    """Each `case` pattern is matched against three words: the first, the previous and the current."""
    cases: dict[str, list[str]] = {}
    for name, own in actions.items():
        flags = [flag for action in own for flag in action.option_strings]
        cases["*' -'*" if name == DEFAULT else f"'{name} '*' -'*"] = flags
    for name, own in actions.items():
        for action in own:
            if action.choices:
                cases[f"*' {(action.option_strings or [name])[0]} '*"] = list(action.choices)
    # The first word is the one that follows the program's name.
    cases['*" ${COMP_WORDS[0]} "*'] = list(COMMANDS)
    # The first pattern that matches wins, so the choices of a flag's value come first.
    ordered = sorted(cases.items(), key=lambda case: "' --" not in case[0])
    return _BASH.format(
        cases="\n".join(f'    {case}) offered="{" ".join(words)}" ;;' for case, words in ordered)
    )


def _fish(actions: dict[str, list[Action]]) -> str:
    lines = [
        f"complete -c tuimon -n __fish_use_subcommand -a {name} -d {shlex.quote(summary.split(':')[0])}"
        for name, summary in COMMANDS.items()
    ]
    for name, own in actions.items():
        when = "__fish_use_subcommand" if name == DEFAULT else f"'__fish_seen_subcommand_from {name}'"
        for action in own:
            flag = f" -l {action.option_strings[-1][2:]}" if action.option_strings else ""
            if flag or action.choices:
                lines.append(f"complete -c tuimon -n {when}{flag}{_fish_values(action)}")
    return "\n".join(lines)


def _fish_values(action: Action) -> str:
    """The options of `complete` that say what may follow the flag."""
    if action.choices:
        return f" -x -a '{' '.join(action.choices)}'"
    return "" if action.nargs == 0 else " -r"
