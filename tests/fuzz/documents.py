"""Files that are parsed whole: `trainer_state.json`, config files and `tuimon.toml`."""

import json
from contextlib import suppress

from tests.fuzz.cutting import check_cutting
from tuimon.core.settings import Settings, SettingsError, parse_settings

FILES = ("/out/checkpoint-5/trainer_state.json", "/job/args.json", "/job/config.yaml")
STATE = {
    "global_step": 5,
    "max_steps": 5,
    "num_train_epochs": 1,
    "log_history": [{"step": 5, "epoch": 0.5, "loss": 2.5}, {"step": 5, "train_runtime": 9}],
}
SETTINGS = rb"""version = 1
loss = "a"
hide = ["x*"]
join = [["a", "b"]]
lines = ['(?P<loss>\S+){1,3}']
split = {a = "val"}
[rename]
a = "b"
"""
SEEDS = [
    b"\0" + json.dumps(STATE).encode(),
    b"\1" + b'{"lr": 1e-3, "model": {"sizes": [1, 2], "tied": true}, "seed": null, "name": "\\u00e9"}',
    b"\2"
    + b'lr: 1e-3\nm: &m\n  s: !!python/tuple [1, 2]\n  <<: {a: "\\u00e9"}\nn: *m\nt: |\n  x\n? [a]\n: ~\n',
    b"\2" + b"%YAML 1.1\n---\nlr: 0.5\nlist:\n- a: 1\n- 'b'\n",
    b"\3" + SETTINGS,
]


def check(data):
    kind = data[0] % (len(FILES) + 1) if data else 0
    if kind < len(FILES):
        check_cutting(FILES[kind], data[1:])
        return
    with suppress(SettingsError):
        settings = parse_settings(data[1:], "tuimon.toml")
        assert Settings().overlaid(settings) == settings
