"""Reads text through the reader alone, and puts the result in a form that tests can compare."""

from textwrap import dedent

import numpy as np

from tuimon.core.formats.base import Origin, StaleReading
from tuimon.core.inference.roles import assign_roles
from tuimon.core.readers.text import TextReader
from tuimon.core.settings import Settings
from tuimon.core.store import saved

MODIFIED = 1_750_000_000.0
DEFAULTS = Settings()
LOSSES = [0.9, 0.7, 0.6, 0.55]


def new_reader(settings=DEFAULTS):
    return TextReader(Origin(source="train.log", settings=settings))


def reopened(reader):
    """A new reader that carries on from this one's saved form."""
    new = TextReader(reader.origin)
    new.restore(saved.loads(saved.dumps(reader.save())))
    return new


def feed_or_read_again(reader, data, start, end):
    """Feed `data[start:end]` as the engine does. Returns the reader to go on with."""
    try:
        reader.feed(data[start:end])
    except StaleReading:
        reader = TextReader(reader.origin)
        reader.feed(data[:end])
    return reader


def read(text, settings=DEFAULTS):
    reader = new_reader(settings)
    reader.feed(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return [assign_roles(draft, settings) for draft in reader.drafts(MODIFIED, is_final=True)]


def only(text, settings=DEFAULTS):
    (draft,) = read(text, settings)
    return draft


def curves(draft):
    """Each series' values, by its name, with `@split` unless that is training."""
    return {_label(each): each.value.tolist() for each in draft.series}


def steps(draft):
    return {_label(each): each.step.tolist() for each in draft.series}


def loss_of(draft):
    (loss,) = (each for each in draft.series if each.role == "loss")
    return loss


def lines(template, losses=LOSSES):
    """The template for each loss, with `{n}` counting from 1 and `{step}` in tens."""
    return "".join(
        template.format(n=n, step=10 * n, loss=loss) + "\n" for n, loss in enumerate(losses, 1)
    ).encode()


def everything(drafts):
    """All that drafts say, but for what tells settled points from previewed ones."""
    return [
        {
            **{name: value for name, value in vars(draft).items() if name != "series"},
            # As text, since NaN does not equal itself.
            "numbers": repr(draft.numbers),
            "series": [
                {
                    name: repr(value.tolist()) if isinstance(value, np.ndarray) else value
                    for name, value in vars(each).items()
                    if name not in ("lineage", "settled")
                }
                for each in draft.series
            ],
        }
        for draft in drafts
    ]


def _label(series):
    device = "" if series.device is None else f"#{series.device}"
    return series.name + ("" if series.split == "train" else f"@{series.split}") + device


def is_the_same_in_pieces(text, size=None):
    """Whether the text reads as it does whole when it arrives in pieces of this size, or line by line."""
    pieces = [text[at : at + size] for at in range(0, len(text), size)] if size else text.splitlines(True)
    growing, whole = new_reader(), new_reader()
    for piece in pieces:
        growing.feed(piece)
        growing.drafts(MODIFIED)
    whole.feed(text)
    return everything(growing.drafts(MODIFIED)) == everything(whole.drafts(MODIFIED))
