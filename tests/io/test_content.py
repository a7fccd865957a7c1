import codecs
import gzip
import random

import pytest

from tests.io.following import Tail, append, lines
from tuimon.core import limits
from tuimon.core.io.content import Content
from tuimon.core.io.files import LocalFiles

TEXT = "step 1 损失 0.5 🙂\r\n" + lines(2, 40).decode()
SAVED = {
    "utf-8": TEXT.encode(),
    "utf-8 with a mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-16 with no mark": TEXT.encode("utf-16-le"),
    "utf-16 big-endian with no mark": TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
    "gzip that was appended to": gzip.compress(TEXT[:50].encode()) + gzip.compress(TEXT[50:].encode()),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("stride", [1, 7, 1 << 20])
def test_each_saved_form_gives_utf8_however_it_arrives(tmp_path, form, stride):
    path, data = tmp_path / "train.log", SAVED[form]
    tail, given = Tail(path), b""
    for start in range(0, len(data), stride):
        append(path, data[start : start + stride])
        given += tail.read()
    assert given == TEXT.encode()
    assert tail.text.read(0, tail.text.size) == given


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_other_encodings_are_left_to_the_reader(tmp_path, mark):
    path = tmp_path / "train.log"
    path.write_bytes(mark + "époque 1 coût 0.5\n".encode("latin-1"))
    assert Tail(path).read() == "époque 1 coût 0.5\n".encode("latin-1")


@pytest.mark.slow
def test_a_large_compressed_file_is_read_at_any_offset(tmp_path):
    path, text = tmp_path / "train.log.gz", lines(1, 1000) * 1600
    path.write_bytes(gzip.compress(text, compresslevel=1))
    with Content(LocalFiles(), str(path)).open() as read:
        for offset in [len(text) - 100, *random.Random(0).sample(range(len(text)), 6), 0]:
            assert read(offset, 70_000) == text[offset : offset + 70_000]


def test_damage_in_a_compressed_file_is_named_and_what_precedes_it_stays(tmp_path):
    path = tmp_path / "train.log.gz"
    path.write_bytes(gzip.compress(lines(1, 50)) + b"not compressed at all")
    tail = Tail(path)
    assert tail.read() == lines(1, 50)
    assert "damaged" in tail.follower.part.content.problem


def test_decompression_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DECOMPRESSED_BYTES", 1 << 20)
    path = tmp_path / "train.log.gz"
    path.write_bytes(gzip.compress(b"x\n" * (16 << 20), compresslevel=1))
    tail = Tail(path)
    assert 1 << 20 <= len(tail.read()) < 8 << 20
    assert "limit" in tail.follower.part.content.problem
