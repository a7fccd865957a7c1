"""The reader of text logs, tables and JSON Lines."""

import zlib

from tests.fuzz.cutting import check_cutting
from tests.text.reading import everything, feed_or_read_again, new_reader, reopened
from tuimon.core.settings import Settings

LINES = (
    "2025-03-01 09:00:0{n},120 INFO epoch=0 step={n}/9 loss=2.{n}1 lr=1e-0{n} 3{n}.5 tok/s\n",
    "{{'loss': 0.{n}5, 'grad_norm': nan, 'epoch': 0.{n}}}\n",
    '{{"step": {n}, "train": {{"loss": -{n}.5e-1}}, "time": 170000000{n}}}\n',
    "Epoch 1:  {n}0%|█▎  | {n}/10 [00:0{n}<00:09, 1.{n}it/s, loss=0.{n}]\r",
    "[rank{n}]: \x1b[32mI0301 09:00:0{n}.5 Iter [{n}/9] Loss 1.{n} (1.2) Acc@1 {n}0%\x1b[0m\r\n",
    "------\n| loss | 0.{n} |\n| total_timesteps | {n}00 |\n------\n",
)
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 9, in f\nRuntimeError: out of memory\n'
SEEDS = [
    *("".join(line.format(n=n) for n in (1, 2, 3, 4)).encode() for line in LINES),
    b"epoch,step,loss,val_loss\n0,1,0.5,\n0,2,0.4,\n0,2,,0.6\n",
    b"  Epoch   loss   acc\n    1/3  0.512  0.25\n    2/3  0.433  0.35\n",
    b"[1] loss: 0.91 | acc: 0.1 [2] loss: 0.82 | acc: 0.2 [3] loss: 0.73 | acc: 0.3\n[4] loss: 0.64 | ac",
    b"Epoch 1/9\n('loss:', 0.512)\nstep {2/9} loss {1.25f-3}\n[92mloss_0.55[0m\n",
    b"Namespace(lr=0.1, name='a')\nstep 1 loss 3.5\nSaving checkpoint to a/b.pt\nResuming from step 1\n",
    b"step 1 loss 0.5\nResponse:\nStep 2: loss = 3\n<output>\nKilled\n</output>\nstep 2 loss 0.4\n",
    b"step 1 a.wav loss 0.5\nstep 2 bc.wav loss 0.4\nstep=3 id=9f3e45ab prompt='a 1' loss=0.3\n",
    f"step 5 loss 1.5\nstep 1 loss 2.5\nvalid loss 2.0\n{TRACEBACK}".encode(),
    b"pas 1 perte: 2,0097\npas 2 perte: 1,53 (1,2)\npas 1,000 perte: 12,345\n",
    b"+ python a.py --lr 1e-3 opt.wd=0\n| seed | 1 |\nsolver {\n  base_lr: 0.1\n}\nwith batch size 8\n",
    b"val_loss improved from 0.9 to 0.5, saving model to a.h5\nSaved best model at epoch 2\n" * 3,
    b"        train      val\nepoch  loss  acc  loss  acc\n1  0.5  0.7  0.6  0.65\n2  0.4  0.8  0.5  0.7\n",
    b"[1/4] loss 0.9\n[4/4] loss 0.8\n[1/2] loss 0.7\n[2/2] loss 0.6\n" * 2,
    b"Fold 1\nEpoch 1 loss 0.9\nEpoch 2 loss 0.8\nFold 2\nstep 1 nll 2.5\nEpoch 1 loss 0.7\n",
]
RUN_STARTS = Settings(run_starts={"Fold 1": "always", "Epoch 1 loss": "epoch"})


def check(data):
    if b"\0" not in data:  # A reader of text is never given zeros.
        check_cutting("/logs/train.log", data)
        check_interruption(data, RUN_STARTS if b"Fold" in data else Settings())


def check_interruption(data, settings):
    """Taking the file for complete, saving and restoring at some point changes nothing."""
    whole, interrupted = new_reader(settings), new_reader(settings)
    whole.feed(data)
    cut = zlib.adler32(data) % (len(data) + 1)
    interrupted.feed(data[:cut])
    interrupted.drafts(0, is_final=True)
    interrupted = feed_or_read_again(reopened(interrupted), data, cut, len(data))
    assert everything(interrupted.drafts(0, is_final=True)) == everything(whole.drafts(0, is_final=True))
