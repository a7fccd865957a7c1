"""What single lines are taken to say. Each table holds one line of a log to a row."""

# ruff: noqa: E501
import pytest

from tuimon.core.vocabulary import phrases

FATAL = {
    "oom": """
        CUDA out of memory. Tried to allocate 20.00 MiB
        RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`
        jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes
        tensorflow.python.framework.errors_impl.ResourceExhaustedError: Graph execution error:
        RuntimeError: [enforce fail at alloc_cpu.cpp:75] DefaultCPUAllocator: can't allocate memory
        slurmstepd: error: Detected 1 oom_kill event in StepId=77.batch. Some of the step tasks have been OOM Killed.
        slurmstepd: error: Detected 2 oom-kill event(s) in step 77.0 cgroup.
        srun: error: node4: task 0: Out Of Memory
        slurmstepd: error: Exceeded job memory limit
        slurmstepd: error: Job 77 exceeded memory limit (900 > 800), being killed
        numpy._core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array
        RuntimeError: MPS backend out of memory (MPS allocated: 9 GB)
        RuntimeError: DataLoader worker (pid 7) is killed by signal: Bus error. It is possible that dataloader's workers are out of shared memory.
        =>> PBS: job killed: mem 900kb exceeded limit 800kb
        TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.
        ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).
        luajit: net.lua:9: $ Torch: not enough memory: you tried to allocate 2GB.
        RuntimeError: unable to write to file </torch_71_3_0>: No space left on device (28)
        OSError: [Errno 28] No space left on device: '/dev/shm/batch7'
        Message: The node was low on resource: memory.
        Reason: OOMKilled
        ray.exceptions.ObjectStoreFullError: Failed to put object in object store
        triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: 9, Hardware limit: 8.
        OOM during optimization, irrecoverable
        terminate called after throwing an instance of 'std::bad_alloc'
        Check failed: error == cudaSuccess (2 vs. 0)  out of memory
        OSError: [WinError 1455] The paging file is too small for this operation to complete
    """,
    "time_limit": """
        slurmstepd: error: *** JOB 77 ON node4 CANCELLED AT 2025-03-01T10:00:00 DUE TO TIME LIMIT ***
        =>> PBS: job killed: walltime 7230 exceeded limit 7200
        TERM_RUNLIMIT: job killed after reaching LSF run time limit.
        TERM_CPULIMIT: job killed after reaching LSF CPU usage limit.
        run.sh: line 4: 4242 CPU time limit exceeded python train.py
        Caught signal SIGUSR2 on node4: this job is timed-out.
        Pod was active on the node longer than the specified deadline
        State: TIMEOUT (exit code 0)
    """,
    "preempted": """
        slurmstepd: error: *** JOB 77 ON node4 CANCELLED AT 2025-03-01T10:00:00 DUE TO PREEMPTION ***
        slurmstepd: error: *** STEP 77.0 ON node4 CANCELLED AT 2025-03-01T10:00:00 DUE TO JOB REQUEUE ***
        Caught signal SIGUSR2 on node4: this job is preempted.
        Handling auto-requeue signal: 10
        Reason: Evicted
        TERM_PREEMPT: job killed after preemption.
    """,
    "killed": """
        Killed
        Terminated
        run.sh: line 4: 4242 Killed                  python train.py
        [1]    4242 killed     python train.py
        [1]+  Terminated              python train.py
        slurmstepd: error: *** JOB 77 ON node4 CANCELLED AT 2025-03-01T10:00:00 ***
        error: *** JOB 77 ON node4 CANCELLED AT 2025-03-01T10:00:00 DUE to SIGNAL Terminated ***
        run.sh: line 4: 4242 Hangup                  python train.py
        srun: error: node4: task 1: User defined signal 1
        =   EXIT CODE: 9
        =   KILLED BY SIGNAL: 9 (Killed)
        YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Terminated (signal 15)
        [rank: 0] Received SIGTERM: 15
        TERM_EXTERNAL_SIGNAL: job killed by a signal external to LSF.
        ray.exceptions.NodeDiedError: Task failed due to the node dying.
        srun: error: Node failure on node4
        Received 15 death signal, shutting down workers
        RuntimeError: DataLoader worker (pid 7) is killed by signal: Killed.
        FatalError: `Termination signal` is detected by the operating system.
        *** SIGTERM received at time=1700000000 on cpu 3 ***
        torch.multiprocessing.spawn.ProcessExitedException: process 0 terminated with signal SIGKILL
        Process finished with exit code 137 (interrupted by signal 9: SIGKILL)
        mpirun noticed that process rank 2 with PID 0 on node n4 exited on signal 9 (Killed).
    """,
    "interrupted": """
        KeyboardInterrupt
        Training interrupted by user
        Training stopped by user
        Ctrl+C detected, saving and leaving
        Detected KeyboardInterrupt, attempting graceful shutdown ...
        Received Signals.SIGINT death signal, shutting down workers
        Process finished with exit code 130 (interrupted by signal 2: SIGINT)
        forrtl: error (200): program aborting due to control-C event
    """,
    "disk_full": """
        OSError: [Errno 28] No space left on device
        OSError: [Errno 122] Disk quota exceeded: 'out/model.pt'
        RuntimeError: [enforce fail at inline_container.cc:603] . unexpected pos 576 vs 470
        Message: The node was low on resource: ephemeral-storage.
        RuntimeError: PytorchStreamWriter failed writing file data/3: file write failed
    """,
    "cuda": """
        RuntimeError: CUDA error: device-side assert triggered
        torch.AcceleratorError: CUDA error: an illegal memory access was encountered
        RuntimeError: cuda runtime error (59) : device-side assert triggered at THCReduce.cuh:317
        RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED
        Memory access fault by GPU node-2 (Agent handle: 0x55) on address 0x7f. Reason: Unknown.
        HW Exception by GPU node-1 (Agent handle: 0x55) reason :GPU Hang
        RuntimeError: HIP error: invalid device function
        RuntimeError: miopenStatusUnknownError
        RuntimeError: Triton Error [CUDA]: misaligned address
        NVRM: Xid (PCI:0000:3b:00): 48, pid=7, An uncorrectable double bit error has been detected
        RuntimeError: CUDA driver error: invalid argument
        what():  CUDA error: uncorrectable ECC error encountered
    """,
    "nccl": """
        Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, OpType=ALLREDUCE) ran for 600004 ms
        torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275, unhandled system error
        RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for send operation to complete
        RuntimeError: [Rank 0]: Ranks 1, 2 failed to pass monitoredBarrier in 6000 ms
        jaxlib.xla_extension.XlaRuntimeError: DEADLINE_EXCEEDED: Barrier timed out. Barrier_id: sync0
        Termination timeout for `all reduce` of 40 seconds exceeded. Exiting to ensure a consistent program state.
        ncclRemoteError: A call failed possibly due to a network error
        ProcessGroupNCCL's watchdog got stuck for 480 seconds without making progress
    """,
    "nan": """
        Exception: Current loss scale already at minimum - cannot decrease scale anymore.
        FloatingPointError: Minimum loss scale reached (0.0001).
        Monitored metric val_loss = nan is not finite. Previous best value was 0.290. Signaling Trainer to stop.
        Loss is nan, stopping training
        Batch 12: Invalid loss, terminating training
        ValueError: Input contains NaN.
    """,
    "exception": """
        Segmentation fault (core dumped)
        Fatal Python error: Segmentation fault
        thread 'main' (4411) panicked at src/train.rs:12:5:
        Darknet error location: ./src/detector.c, train_detector(), line #30
        KeyError: 'labels'
        run.sh: line 4: 4242 Floating point exception python train.py
        srun: error: node4: task 0: Aborted
        =   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES
        Terminating process because the JAX distributed service detected fatal errors.
        Submitted job triggered an exception
        train.py: error: unrecognized arguments: --fast
        srun: error: node4: task 0: Exited with exit code 1
        Process finished with exit code 1
        python: can't open file '/app/train.py': [Errno 2] No such file or directory
        Training failed: shapes do not match
        Error during training: shapes do not match
        An error occurred during training: shapes do not match
    """,
}

HARMLESS = """
    Press Ctrl+C to stop
    Training can be stopped by the user at any time
    Exiting from training early
    OOM: Ran out of memory with exception: CUDA out of memory. Tried to allocate 2 GiB
    attempting to recover from OOM in forward/backward pass
    ran out of memory in validation step, retrying batch
    CUDA out of memory, skipping batch 12
    expandable_segments: memory mapping failed with OOM on device 0 while trying to map 20971520 bytes
    Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB. The caller indicates that this is not a failure
    If you run out of memory, lower the batch size
    [deepspeed] OVERFLOW! Rank 0 Skipping step. Attempted loss scale: 65536, reducing to 32768
    gradient overflow detected, ignoring gradient
    NCCL INFO NET/Plugin : dlerror=libnccl-net.so: cannot open shared object file: No such file or directory
    NCCL INFO Failed to open libibverbs.so[.1]
    NCCL timeout set to 1800 seconds
    export NCCL_TIMEOUT=1800
    Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN
    failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected
    Worker group FAILED. 2/3 attempts left; will restart worker group
    iteration 10/500 | lm loss: 9.1 | number of nan iterations: 0
    epoch 3 error: 0.231
    MeanAbsoluteError: 0.231
    stop_on_nan: True
    episode terminated
    Episode 12 Terminated
    Step 12 terminated
    enemies killed: 4
    fatal: not a git repository (or any of the parent directories): .git
    Loss is NaN, skipping this batch
    Bypassing signal SIGTERM
    failed to allocate 10.76G (11554717696 bytes) from device: CUDA_ERROR_OUT_OF_MEMORY: out of memory
    Initializing gloo process group with timeout 1800
    Waiting in store based barrier to initialize process group for rank: 0 (world_size=8, timeout=0:30:00)
    This thread has been waiting for 10 seconds and may be stuck.
    Press Ctrl+C to interrupt
    Job finished with exit code 0
"""

CHECKPOINTS = """
    Saving model checkpoint to out/checkpoint-500
    Epoch 3: val_loss improved from 0.5 to 0.4, saving model to best.keras
    Validation loss decreased (0.5 --> 0.4).  Saving model ...
    => saving checkpoint 'ckpt/epoch3.pth.tar'
    ✅ Best model saved! acc=0.91
    [checkpoint] saved: runs/a/step_400
    Saved: runs/a/epoch_4.pt
    Saving..
    Saved the actor and critic networks.
    Sauvegarde du modèle: runs/a/net.pt
    Saving student_model with acc 0.7
    Save G/D models.
    Model has been saved to models/net
    model_save to runs/a/net_4
    Checkpoint 4 saved !
    Checkpoint policy after step 400
    checkpoint -> runs/a/step_400.pt
    Checkpoint created: runs/a/step_400
    New best (val 0.31), saved.
    runs/a/ckpt_epoch_4.pth saved !!!
    New best model found at epoch 3. Saving...
    Snapshotting to binary proto file net_iter_500.caffemodel
    Saving checkpoints for 100 into /tmp/m/model.ckpt.
    saving the latest model (epoch 2, total_iters 5000)
    Saving models and training states.
    Saving model weights and optimizer state at iteration 3 to log/epoch_3.pkl
    Epoch 4, global step 80: 'val_loss' reached 0.4 (best 0.4), saving model to 'a.ckpt' as top 1
    Saving checkpoint to runs/no_aug/use-ema/last.pt
    Val loss improved, saving checkpoint (lr only decays on plateau)
    保存最佳模型，验证准确率: 0.91
    模型已保存至 runs/a.pth
    Meilleur modèle sauvegardé
    Лучшая модель сохранена
    모델 저장 완료
    Saved the tokenizer and the model to out/last
    Saved MobileNet at epoch 4
    Saved best-by-recall to out/r
    Top score 0.91 saved
    Test error fell to 0.02, saving model
    Checkpoint reached: best recall 0.8
    Checkpoint at step 400
"""
NO_CHECKPOINTS = """
    Checkpoints will be saved to runs/a
    Saving checkpoints every 500 steps
    The model wasn't saved
    save_steps=500,
    save_dir: runs/a
    Loading checkpoint from runs/a/last.pt
    Loaded saved model from runs/a/last.pt
    Failed to save checkpoint runs/a/last.pt
    Saved plot to runs/a/checkpoint_curve.png
    Configuration saved in out/checkpoint-500/config.json
    Epoch 3: val_loss did not improve from 0.4
    Epoch 4, global step 80: 'val_loss' was not in top 1
    Saving dataset cache to data/train.pt
    Confusion matrix is saved to out/cm.pt
    Saved token_bytes to cache/token_bytes.pt
    Downloading net.pdparams and saved to cache/models
    Found saved model in runs/a
    Saved embeddings to out/features.pt
    Saving features into cached file data/cached_train_checkpoint
    Model architecture saved to runs/a/model
    Model save location: runs/a/best.pt
    Gradient checkpointing enabled
    wandb: Run data is saved locally in wandb/run-1
    saving to out/model.ckpt is disabled
    Saved the model config
    Saved sample grid for epoch 4
    Saved loss arrays to out/loss_arrays.pt
    Saving file at /Model study.ipynb
    Testing saved model
    Created checkpoint directory out/ckpt
    Checkpoint at step 400 not found
    混淆矩阵已保存
    Gráfico guardado
"""

CLOSINGS = """
    reached the budget of 600 seconds, stopping
    The model has converged.
    Training complete in 12m 3s
    Finished Training
    Training completed. Do not forget to share your model
    Done training!
    done training in 812.3 seconds
    Optimization Finished!
    `Trainer.fit` stopped: `max_epochs=5` reached.
    Training ended after 10 epochs.
    End of training.
    Early stopping at epoch 12
    Epoch 12: early stopping
    EarlyStopping triggered
    No improvement for 10 epochs, stopping.
    Training is over
    train_runtime = 0:01:02.11
    {'train_runtime': 9.1, 'train_tokens_per_second': 5, 'train_loss': 0.7, 'num_input_tokens_seen': 2560}
    learning rate too small - quitting training!
    Pretraining finished
    All epochs completed
    Finished all 30 epochs
    [after training is done] datetime: 2025-03-01 10:00:00
    30 epochs completed in 1.2 hours.
    TRAINING_COMPLETE
    训练完成
    Entraînement terminé
    Entrenamiento completado en 3 minutos
    Обучение завершено
    학습 완료
"""
NO_CLOSINGS = """
    Epoch 3 training complete
    Finished training epoch 3
    Training for epoch 3 finished
    Epoch training completed
    Training setup complete
    Training data loading complete
    Training configuration done
    Loading training data done
    Pre-training checks completed
    Training 45% complete
    Training progress: step done
    EarlyStopping counter: 2 out of 7
    early_stopping: 10
    Early stopping: patience 10
    Training will stop when the loss no longer falls
    Training not finished
    {'loss': 4.9, 'epoch': 0.1, 'num_input_tokens_seen': 2560, 'train_runtime': 4.4}
    {'eval_loss': 3.1, 'num_input_tokens_seen': 2560, 'train_runtime': 4.4}
    Estimated total training time: 3 hours
    Client 4 training finished
    第3轮训练完成
    启用早停
    Época 3: entrenamiento completado
    3 에포크 학습 완료
"""


def rows(table):
    return [line.strip() for line in table.strip().splitlines()]


def kind(line):
    meaning = phrases.classify(line)
    return meaning and meaning[0]


@pytest.mark.parametrize("cause", FATAL)
def test_a_fatal_line_gives_its_cause(cause):
    found = {line: phrases.classify(line) for line in rows(FATAL[cause])}
    assert {line: meaning for line, meaning in found.items() if not meaning or meaning[1] != cause} == {}


def test_a_look_alike_gives_no_cause():
    assert [line for line in rows(HARMLESS) if (phrases.classify(line) or (None, None))[1]] == []


def test_a_save_is_a_checkpoint():
    assert [line for line in rows(CHECKPOINTS) if kind(line) != "checkpoint"] == []


def test_talk_of_saving_is_no_checkpoint():
    assert [line for line in rows(NO_CHECKPOINTS) if kind(line) == "checkpoint"] == []


def test_closing_words_close():
    assert [line for line in rows(CLOSINGS) if kind(line) != "finish" or not phrases.is_closing(line)] == []


def test_the_end_of_a_part_does_not_close():
    assert [line for line in rows(NO_CLOSINGS) if kind(line) == "finish"] == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Start training", "start"),
        ("Start a new training without --resume", None),
        ("---> start train epoch2", None),
        ("Starting training for 30 epochs", "start"),
        ("Resuming from checkpoint runs/a/last.pt", "resume"),
        ("No checkpoint found, not resuming", None),
        ("***** Running Evaluation *****", "pause"),
        ("Exception ignored in: <function Loader.__del__ at 0x7f>", "aside"),
        ("UserWarning: this is deprecated", "warning"),
    ],
)
def test_routine_lines(line, expected):
    assert kind(line) == expected


def test_a_traceback_logged_as_a_warning_has_no_cause():
    assert phrases.classify("Traceback (most recent call last):", "warning") == ("traceback", None)
    assert phrases.classify("RuntimeError: CUDA out of memory.", "warning") == ("exception", None)


def test_every_recognised_line_holds_a_stem():
    """The reader skips lines without one when a log has too many shapes to analyse."""
    lines = [line for table in (*FATAL.values(), CHECKPOINTS, CLOSINGS) for line in rows(table)]
    squeezed = [line.lower().replace(" ", "") for line in lines]
    assert [line for line in squeezed if not any(stem in line for stem in phrases.STEMS)] == []
    assert min(len(stem.encode()) for stem in phrases.STEMS) >= 4


def test_only_the_ends_of_a_long_line_are_searched():
    """This bounds the cost of every wording, whatever the line's length."""
    padding = "saving " * 100_000
    assert kind(f"{padding}DUE TO TIME LIMIT {padding}") is None
    assert kind(f"{padding}DUE TO TIME LIMIT") == "fatal"
