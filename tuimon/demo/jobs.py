"""The demo's jobs. Given the present moment, each yields its lines with their times of writing."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

Lines = Iterator[tuple[float, str]]

_OUT_OF_MEMORY = """\
[rank3]: Traceback (most recent call last):
[rank3]:   File "/home/ml/vit/train.py", line 212, in <module>
[rank3]:     main()
[rank3]:   File "/home/ml/vit/train.py", line 164, in main
[rank3]:     loss.backward()
[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.31 GiB. GPU 3 has a total capacity \
of 79.15 GiB of which 1.87 GiB is free.
[rank0]: Traceback (most recent call last):
[rank0]:   File "/home/ml/vit/train.py", line 212, in <module>
[rank0]:     main()
[rank0]:   File "/home/ml/vit/train.py", line 164, in main
[rank0]:     loss.backward()
[rank0]: torch.distributed.DistBackendError: NCCL error: remote process exited or there was a network error
Traceback (most recent call last):
  File "/opt/venv/bin/torchrun", line 8, in <module>
    sys.exit(main())
torch.distributed.elastic.multiprocessing.errors.ChildFailedError: train.py FAILED
"""


def _logged(moment: float, message: str) -> tuple[float, str]:
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
    return moment, f"{stamp},{int(moment % 1 * 1000):03} INFO {message}\n"


def _schedule(peak: float, step: int, total: int) -> float:
    """A linear warm-up and a cosine decay."""
    return peak * min(step / (0.04 * total), 0.55 + 0.45 * math.cos(math.pi * step / total))


def language_model(
    now: float, *, lr: float, floor: float, reached: int, spikes: tuple[int, ...] = (), diverges_at: int = 0
) -> Lines:
    """One run of a sweep, through Python's logging. It is at step `reached` now."""
    noise, total, pace = Random(lr), 60_000, 0.05
    start = now - reached * pace
    settings = f"model='gpt-small', lr={lr}, batch_size=32, weight_decay=0.1, max_steps={total}, seed=1"
    yield _logged(start, f"Namespace({settings})")
    yield _logged(start, "Starting training")
    for step in range(20, total + 1, 20):
        level = floor + 4.2 * (1 + step / 1500) ** -0.8
        surge = sum(2.4 * math.exp((spike - step) / 70) for spike in spikes if step >= spike)
        runaway = (max(0, step - diverges_at) / 2600) ** 2 if diverges_at else 0
        level = level + surge + runaway if runaway < 6 else math.nan
        loss, moment = level + noise.gauss(0, 0.035), start + step * pace
        norm = (0.4 + 4 * surge + runaway) * noise.lognormvariate(0, 0.1)
        yield _logged(
            moment,
            f"step {step}/{total} | loss {loss:.4f} | lr {_schedule(lr, step, total):.2e} | "
            f"grad_norm {norm:.3f} | tokens/s {noise.gauss(655_000, 4_000):,.0f}",
        )
        if step % 2000 == 0:
            yield _logged(moment, f"step {step}/{total} | val_loss {level + noise.gauss(0.09, 0.005):.4f}")
        if step % 10_000 == 0:
            yield _logged(moment, f"Saved checkpoint to out/ckpt-{step}.pt")
        if runaway > 7:
            return
    yield _logged(start + total * pace, "Training complete")


def vision(now: float) -> Lines:
    """A job under torchrun that runs out of memory soon after the demo opens."""
    noise, batches, pace, last = Random(1), 1250, 0.1, 25_310
    start = now + 25 - last * pace
    yield start, "Namespace(arch='vit_base_patch16', epochs=30, lr=0.001, batch_size=1024, mixup=0.2)\n"
    for step in range(10, last + 1, 10):
        epoch, batch = divmod(step - 1, batches)
        learned, moment = 1 - math.exp(-step / 8000), start + step * pace
        loss, accuracy = 6.9 - 4.6 * learned + noise.gauss(0, 0.11), abs(68 * learned + noise.gauss(0, 1.2))
        yield _logged(
            moment,
            f"Epoch: [{epoch + 1}][{batch + 1}/{batches}] Loss: {loss:.4f} Acc@1: {accuracy:.2f} "
            f"LR: {_schedule(1e-3, step, 37_500):.2e} img/s: {noise.gauss(10_240, 90):.0f}",
        )
        if batch + 1 == batches:
            yield _logged(moment, f"Validation: Loss: {6.6 - 4.7 * learned:.4f} Acc@1: {74 * learned:.2f}")
            yield _logged(moment, f"Saving checkpoint to runs/vit/epoch{epoch + 1}.pth")
    yield start + last * pace + 0.5, _OUT_OF_MEMORY


def fine_tuning(now: float) -> Lines:
    """Python dicts, from a run that overfitted and finished hours ago."""
    noise, total = Random(2), 3000
    for step in range(10, total + 1, 10):
        moment, epoch = now - 3 * 3600 - (total - step) * 0.3, round(step / 500, 2)
        loss = round((0.04 + 0.66 * math.exp(-step / 800)) * noise.lognormvariate(0, 0.07), 4)
        rate = float(f"{2e-5 * (1 - step / total):.3g}")
        yield moment, f"{ {'loss': loss, 'learning_rate': rate, 'epoch': epoch, 'step': step} }\n"
        if step % 200 == 0:
            held_out = 0.22 + 0.5 * math.exp(-step / 450) + 0.25 * (step / total) ** 2 + noise.gauss(0, 0.002)
            scores = {"eval_loss": round(held_out, 4), "eval_accuracy": round(1.02 - 0.36 * held_out, 4)}
            yield moment, f"{ {**scores, 'epoch': epoch, 'step': step} }\n"
            yield moment, f"Saving model checkpoint to out/checkpoint-{step}\n"
    yield moment, "Training completed.\n"


def reinforcement(now: float) -> Lines:
    """JSON Lines, led by a reward."""
    noise = Random(3)
    for update in range(1, 5001):
        moment, skill = now + update - 900, 1 / (1 + math.exp((420 - update) / 110))
        record = {
            "time": round(moment, 2),
            "step": update * 2048,
            "episode_reward": round(40 + 2900 * skill + noise.gauss(0, 30 + 130 * skill), 1),
            "value_loss": round((8 + 160 * skill * (1 - skill)) * noise.lognormvariate(0, 0.15), 3),
            "entropy": round(1.4 - 0.8 * skill + noise.gauss(0, 0.01), 4),
            "fps": round(noise.gauss(2048, 15)),
        }
        yield moment, json.dumps(record) + "\n"


def speech(now: float) -> Lines:
    """A cluster job that slowed down, and has now hung for three quarters of an hour."""
    noise, moment = Random(4), now - 47 * 60 - 600 * 20 - 190 * 20 / 0.78
    yield moment, "config: {'model': 'conformer-l', 'max_steps': 40000, 'lr': 0.0015, 'nodes': 4}\n"
    for step in range(20, 15_801, 20):
        speed = 1 if step <= 12_000 else 0.78
        moment += 20 / speed
        loss = (14 + 150 * (1 + step / 700) ** -1.1) * noise.lognormvariate(0, 0.04)
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(moment))
        rate, samples = _schedule(1.5e-3, step, 40_000), noise.gauss(512 * speed, 5)
        # With shorter lines, an output buffer could explain the silence, and the verdict would say so.
        prefix = f"[{stamp}][conformer.trainer][INFO]"
        yield moment, f"{prefix} step={step} loss={loss:.3f} lr={rate:.2e} samples/s={samples:.1f}\n"


JOBS: dict[str, Callable[[float], Lines]] = {
    "sweep/lr1e-4.log": partial(language_model, lr=1e-4, floor=2.45, reached=75_000),
    "sweep/lr3e-4.log": partial(language_model, lr=3e-4, floor=2.02, reached=41_200),
    "sweep/lr1e-3.log": partial(language_model, lr=1e-3, floor=2.2, reached=38_400, spikes=(12_640, 25_300)),
    "sweep/lr3e-3.log": partial(language_model, lr=3e-3, floor=2.5, reached=36_000, diverges_at=14_000),
    "vit-imagenet.log": vision,
    "bert-finetune.out": fine_tuning,
    "walker-ppo.jsonl": reinforcement,
    "conformer-asr.out": speech,
}
