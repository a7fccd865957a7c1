from functools import partial

import pytest

from tests.cli.calling import call
from tests.diagnosis.logs import raised, training, written


@pytest.fixture
def tuimon(capfd):
    return partial(call, capfd)


@pytest.fixture
def logs(tmp_path, monkeypatch):
    """A finished run and a failed one, in the current folder."""
    monkeypatch.chdir(tmp_path)
    settings = "Namespace(lr={}, batch_size=32, seed=1, wandb_api_key='0123456789abcdef')\n"
    written(
        tmp_path / "logs/good.log",
        settings.format(0.001),
        training(last=100, pace=2),
        "Saved model to out/a.pt\n",
    )
    written(
        tmp_path / "logs/bad.log",
        settings.format(0.1),
        training(pace=4),
        raised("torch.OutOfMemoryError: CUDA out of memory.", "[rank3]: "),
    )
    return tmp_path / "logs"
