"""Samples as PyTorch, TensorFlow and TRL wrote them; `recordings/record.py` makes the files."""

from pathlib import Path

import pytest

from tests.samples.making import BLUE, RED
from tests.samples.test_index import catalog_of, colours, scanned

RECORDINGS = Path(__file__).parent / "recordings"


@pytest.mark.parametrize("writer", ["torch", "tensorflow"])
def test_an_event_file_gives_its_images_texts_and_histograms(writer):
    found = scanned(catalog_of(RECORDINGS / writer))
    pictures, texts, histograms = found.series
    assert [(each.name, each.positions) for each in found.series] == [
        (name, [10, 20]) for name in ("picture", "answer", "weights")
    ]
    assert colours(pictures) == [[RED], [BLUE]]
    assert texts.samples[1][0].read_text().rows == [["said at 20"]]
    assert histograms.samples[1][0].quantiles == pytest.approx([0, 1, 5, 10, 15, 19, 20], abs=0.3)


def test_grpo_completions_are_samples_and_no_data():
    catalog = catalog_of(RECORDINGS / "grpo.log")
    (run,) = catalog.snapshot.runs
    (loss,) = (each for each in run.series if each.role == "loss")
    assert (run.status, list(loss.step), list(loss.value)) == ("finished", [2, 4, 6], [0.12, 0.3559, 0.303])
    (completions,) = scanned(catalog).series
    # TRL prints the last table again with its closing summary.
    assert (completions.positions, [len(each) for each in completions.samples]) == ([2, 4, 6], [1, 1, 2])
    table = completions.samples[0][0].read_text()
    assert table.columns == ["Prompt", "Completion", "brevity", "Advantage"]
    assert table.rows[0] == ["what is two plus two", "two 7 is step four what epoch", "0.03", "0.70"]
