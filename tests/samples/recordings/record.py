"""Makes the recordings in this folder with the real libraries, offline.

    pip install tensorboard tensorflow torch trl
    cd "$(mktemp -d)"
    python path/to/record.py torch
    python path/to/record.py tensorflow
    python path/to/record.py grpo > grpo.log 2>&1

The two event files have a red image at step 10 and a blue one at step 20, each with a text and a histogram.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np

SAMPLES = {10: (255, 0, 0), 20: (0, 0, 255)}
WORDS = [
    "end",
    "the",
    "loss",
    "is",
    "0.25",
    "step",
    "7",
    "epoch",
    "3",
    "error",
    ":",
    "what",
    "plus",
    "two",
    "four",
]


def rename_events(folder):
    """The writers put the machine's name in the file's."""
    (events,) = Path(folder).iterdir()
    events.rename(events.with_name("events.out.tfevents.1.host"))


def record_torch():
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter("torch") as writer:
        for step, colour in SAMPLES.items():
            writer.add_scalar("loss", 1 / step, step)
            writer.add_image("picture", np.full((8, 8, 3), colour, np.uint8), step, dataformats="HWC")
            writer.add_text("answer", f"said at {step}", step)
            writer.add_histogram("weights", np.linspace(0, step, 1001), step)
    rename_events("torch")


def record_tensorflow():
    import tensorflow as tf

    writer = tf.summary.create_file_writer("tensorflow")
    with writer.as_default():
        for step, colour in SAMPLES.items():
            tf.summary.scalar("loss", 1 / step, step)
            tf.summary.image("picture", np.full((1, 8, 8, 3), colour, np.uint8), step)
            tf.summary.text("answer", f"said at {step}", step)
            tf.summary.histogram("weights", np.linspace(0, step, 1001), step)
    writer.close()
    rename_events("tensorflow")


def record_grpo():
    """Six steps of a random model whose few words look like a training's own."""
    from datasets import Dataset
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, set_seed
    from trl import GRPOConfig, GRPOTrainer

    def brevity(completions, **_):
        return [1 / (1 + len(each)) for each in completions]

    set_seed(0)
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="end"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    options = {"max_steps": 6, "logging_steps": 2, "per_device_train_batch_size": 2, "num_generations": 2}
    options |= {"max_completion_length": 24, "log_completions": True, "save_strategy": "no", "use_cpu": True}
    GRPOTrainer(
        GPT2LMHeadModel(GPT2Config(vocab_size=len(WORDS), **sizes)),
        brevity,
        GRPOConfig("grpo", bf16=False, gradient_checkpointing=False, report_to="none", **options),
        train_dataset=Dataset.from_dict({"prompt": ["what is two plus two"] * 8}),
        processing_class=PreTrainedTokenizerFast(tokenizer_object=words, eos_token="end", pad_token="end"),
    ).train()


if __name__ == "__main__":
    # They quote paths.
    warnings.simplefilter("ignore")
    os.environ |= dict.fromkeys(("DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"), "1")
    {"torch": record_torch, "tensorflow": record_tensorflow, "grpo": record_grpo}[sys.argv[1]]()
