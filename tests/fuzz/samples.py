"""The scanners of images, texts and histograms, and the laying out of what they find."""

import json
import struct
import tempfile
from pathlib import Path

# Instrumented in a worker, its late import would pass for a read that hangs.
import tuimon.core.readers.text  # noqa: F401
from tests.fuzz.cutting import BETWEEN
from tests.samples.making import RED, png, printed_table
from tests.samples.test_index import catalog_of, scanned
from tests.trackers.writing import field, history, run_record, scalar, tensor, tf_event, tf_record, wandb_file
from tuimon.ui.samples.bands import band_lines
from tuimon.ui.samples.content import ContentRequest, load_content

BUCKETS = field(6, struct.pack("<2d", 0, 1)), field(7, struct.pack("<2d", 3, 4))
EVENTS = [
    tf_event(1, field(1, "picture") + field(4, field(4, png(RED)))),
    tf_event(1, tensor("answer", field(1, 7), field(8, "said"), plugin="text")),
    tf_event(1, field(1, "weights") + field(5, field(1, -1.0), field(2, 1.0), *BUCKETS)),
]
HISTOGRAM = {("h", "_type"): "histogram", ("h", "values"): [1, 2], ("h", "bins"): [0, 1, 2]}
MEDIA = {
    ("i", "_type"): "image-file",
    ("i", "path"): "a.png",
    ("t", "_type"): "table-file",
    ("t", "path"): "t.json",
}
TABLE = json.dumps({"columns": ["a"], "data": [["said"]]}).encode()
SEEDS = [
    b"\0" + BETWEEN.join(each[12:-4] for each in EVENTS),
    b"\1" + BETWEEN.join([TABLE, history(3, HISTOGRAM | MEDIA)]),
    b"\2" + printed_table(3, [["why", "because", "1"]]).encode(),
]


def write_run(folder, kind, parts):
    """Each has a loss, so that there is a run whatever follows."""
    if kind == 0:
        events = [tf_event(step, scalar("loss", 1 / step)) for step in (1, 2)]
        (folder / "events.out.tfevents.1").write_bytes(b"".join([*events, *map(tf_record, parts)]))
    elif kind == 1:
        (folder / "files").mkdir()
        (folder / "files/t.json").write_bytes(parts[0])
        (folder / "files/a.png").write_bytes(png(RED))
        records = [run_record("a"), history(1, {"loss": 2.0}), history(2, {"loss": 1.0}), *parts[1:]]
        (folder / "run-abc.wandb").write_bytes(wandb_file(*records))
    else:
        (folder / "train.log").write_bytes(b"step 1 loss 2.5\nstep 2 loss 1.5\n" + b"".join(parts))


def check(data):
    with tempfile.TemporaryDirectory() as folder:
        write_run(Path(folder), data[0] % 3 if data else 0, data[1:].split(BETWEEN))
        catalog = catalog_of(folder)
        found = [series for run in catalog.snapshot.runs for series in scanned(catalog, run=run).series]
        for series in found:
            if series.kind == "histogram":
                band_lines(series, 0, 40, 10)
            else:
                content = load_content(ContentRequest(series.samples[0], 40, 10, "colour", False))
                assert not (data in SEEDS and content.has_failure)
        assert data not in SEEDS or len(found) == (3, 3, 1)[data[0]]
