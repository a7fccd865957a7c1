"""How logs word a death, an error or a warning.

Each line is one expression, matched in lower case. Every gap is bounded, to keep matching linear.
"""

from tuimon.core.model import Cause

# Whatever the expressions below recognise holds one of these.
STEMS = """
    traceback error exception interrupt exit warn fatal fail abort kill signal sigterm sigkill sigint
    segfault segmentation dumped terminat term_ cancel preempt requeue evict exceed timelimit
    outof memorylimit sharedmemory lowonmemory enough alloc exhausted oomduring spaceleft quota
    unexpected nccl watchdog timeout illegal assert _status_ uncorrectable fallen halted panicked crashed
    pagingfile can'topen overflow finite diverg explod minimum lossis became become detected encountered stopp
    hangup sighup sigbus sigsegv sigabrt sigusr sigxcpu timedout timed-out barrier
    accessfault xid: gpuhang gpuislost
    lowonresource deadline nodeshutdown died /dev/shm /torch_ node_fail cgroup/oom quit insufficient ctrl
    警告 错误 出错 失败 不足 溢出 空间 杀死 中断
"""
# Where a line fits several, the first wins.
SIGNATURES: dict[Cause, str] = {
    "time_limit": r"""
        due to time limit|job killed: (?:walltime|cput)|term_runlimit|reason: +deadlineexceeded
        job .{0,40}exceeded .{0,20}(?:time|wall ?clock) limit|exceeded hard wallclock
        ^(?:job ?)?state ?[:=] ?timeout\b|term_(?:cpulimit|deadline)|cpu ?time limit exceeded|\bsigxcpu\b
        this job is timed-out|because: timed-out|timed-out (?:and not checkpointable|too many times)
        longer than (?:the )?specified deadline
    """,
    "preempted": r"""
        due to (?:preemption|job requeue)|term_preempt
        \b(?:job|pod|instance) (?:\w{2,5} ){0,2}(?:preempted|evicted)
        spot (?:instance )?(?:interruption|termination) notice
        this job is preempted|term_requeue|handling auto-requeue signal|^requeued (?:slurm )?(?:job|exp)\b
        reason: +(?:evicted|preempt)|^(?:job ?)?state ?[:=] ?preempted\b|imminent node shutdown
    """,
    "oom": r"""
        out of (?:host |device |gpu |shared )?memory|outofmemory|memoryerror\b|error_out_of_memory
        _alloc_failed|std::bad_alloc|can(?:'t|not) allocate memory|(?:cpuallocator|torch): not enough memory
        resourceexhaustederror|resource[_ ]exhausted: .{0,80}(?:oom|allocat|memory)
        oom[-_ ]?kill(?: event|ed\b)|\boom (?:when allocating|during optim)
        due to the node running low on memory
        exceeded (?:job |step )?memory limit(?! at some point)
        term_memlimit|job killed: v?mem|paging file is too small
        (?:unable to allocate|insufficient) shared memory|bus error encountered in worker
        (?:unable to (?:write to|mmap|resize|open)|could not unlink).{0,60}</torch_
        /dev/shm.{0,120}no space left|no space left.{0,120}/dev/shm|no space left.{0,40}shared memory
        low on resource: memory|term_swap|^(?:job ?)?state ?[:=] ?out_of_memory|cgroup/oom
        objectstorefullerror|out of resource: shared memory|hsa_status_error_out_of_resources
        failed to (?:cuda )?(?:calloc|allocate) \S{1,20} ?(?:bytes|[kmg]i?b)\b(?! \()
        (?:显存|内存)(?:不足|溢出)
    """,
    "disk_full": r"""
        no space left on device|disk quota exceeded|not enough space on the disk
        pytorchstreamwriter failed|\bunexpected pos \d|low on resource: ephemeral-storage
        ephemeral local storage usage exceeds|outofdiskerror|file size limit exceeded
        (?:磁盘|设备上?)(?:空间不足|没有空间)
    """,
    "cuda": r"""
        \b(?:cuda|hip|cudnn|cublas|cusolver) (?:runtime )?(?:error|failure)(?::| \(?\d| at )
        device-side assert|illegal memory access|unspecified launch failure|acceleratorerror
        (?:cublas|cudnn)_status_(?!success)|cuda_error_(?:illegal|launch|ecc)
        uncorrectable (?:ecc|nvlink)|fallen off the bus
        memory access fault by gpu|hw exception by gpu|\bgpu hang\b|hsa_status_error|hiperror[a-z]
        (?:hipblas|rocblas|miopen)_?status_?(?!success)|miopen error|triton error \[(?:cuda|hip)\]
        nvrm: xid|\bgpu is lost|cuda driver (?:error|initialization failed|version is insufficient)
        cuda unknown error|cuda_error_(?:unknown|misaligned|assert|hardware)|cudaerror[a-z]
        (?:cufft|cusparse|curand) error
    """,
    "nccl": r"""
        nccl (?:error|timeout(?!\W{0,3}(?:\d|set\b|is\b|to\b|of\b)))
        nccl (?:communicator was aborted|operations? .{0,30}(?:failed|timed out))
        \bnccl[a-z]{1,20}error|distbackenderror|collective operation timeout|watchdog got stuck
        timed out waiting \d{1,12}ms for (?:recv|send)|failed to pass monitoredbarrier|barrier timed out
        application timeout caused pair closure|gloo/.{0,200}(?:timed out|timeout)|rendezvoustimeouterror
        termination timeout for .{1,300}exceeded|nccl operation .{0,200}failed|collective timeout
        timed out initializing process group
        timed out after \d{1,9} seconds waiting for clients|wait timeout after \d{1,12}ms
    """,
    "nan": r"""
        loss scale already at minimum|minimum loss scale reached|floatingpointerror|nanlossduringtraining
        \b(?:nan|non-?finite|diverged|exploded|invalid loss)\b.{0,60}\b(?:stopp|abort|exit|terminat)ing\b
        \b(?:stopp(?:ing|ed)|abort(?:ing|ed)|exiting)\b.{0,40}\bnan\b|model diverged with loss
        is not finite\b.{0,120}signaling trainer to stop
    """,
    "interrupted": r"""
        keyboard ?interrupt|\binterrupted by (?:the )?user|training (?:was )?interrupted
        aborting due to control-c|\b(?<!be )(?:stopped|killed|aborted) by (?:the )?(?:user|ctrl ?[+-] ?c)\b
        \bctrl[+-]c (?:was )?(?:pressed|detected|received)|(?:caught|received|pressed|detected) ctrl[+-]c\b
        (?:received|caught|got) (?:signal:? )?(?:sigint\b|2(?: death|$))|signals\.sigint|\(sigint\)|: sigint\)
        exit (?:code|status):? 130\b
        (?:用户|训练被?)中断
    """,
    "killed": r"""
        ^(?:killed|terminated|已杀死)(?::? \d{1,2})?$|[\])\d](?:killed|terminated)$
        \d{4} (?:killed|terminated|已杀死)(?: {2}|$| \S{0,80}python)
        line \d{1,6}: +\d{1,8} (?:killed|terminated)|^\[\d{1,3}\][+-]? +(?:killed|terminated)|^zsh: killed
        (?:^|: +\d{1,8} |^\[\d{1,3}\][+-]? +|tasks? \S{1,20}: )(?:hangup|user defined signal \d)(?: {2}|$)
        exit string: (?:killed|terminated|hangup)|^= +(?:exit code|killed by signal): (?:9|15|137|143)\b
        due to node failure|^(?:job ?)?state ?[:=] ?(?:node_fail|cancelled)\b|nodediederror
        force terminated (?:job|stepid)|term_(?:force|external_signal)|sigtermexception
        the actor died unexpectedly|worker died unexpectedly|its worker process has died
        \*\*\* (?:job|step) .{1,120} cancelled|tasks? \S{1,20}: (?:killed|terminated)|\bnode failure on
        job killed:|term_(?:owner|admin)|killed by signal:? (?:killed|terminated|9|15)
        death signal|got signal:|(?:received|caught) (?:signal:? )?sig(?:term|kill)|sigterm received
        termination signal\W is detected|\*\*\* sigterm\b
        (?:with|on) signal:? (?:sig(?:kill|term)|9\b|15\b)|died with <signals\.sig(?:kill|term)
        (?:failed \(exitcode|return code|exit code|exit status)[ :=]{1,3}(?:-9|-15|137|143)\b
    """,
    "exception": r"""
        segmentation fault|\bsegfault|core dumped|^aborted$|(?:^|\d )(?:bus error|illegal instruction)
        fatal python error|terminate called|(?<![a-z] )\bcheck failed:|\.py: error:|^execution halted
        thread '.{1,40}' (?:\(\d{1,12}\) )?panicked|^darknet error location:
        ^stack traceback:|error executing job with overrides
        xio: +fatal io error|^error in sys\.excepthook|^floating point exception(?:$| \()
        line \d{1,6}: +\d{1,8} (?:aborted|quit|floating point exception)
        tasks? \S{1,20}: (?:aborted|bus error|illegal instruction|floating point exception)
        bad termination of one of your|exit string: |\*\*\* sig(?:segv|abrt|bus|fpe|ill) .{0,20}received
        terminating process because the (?:jax distributed|coordinator)|due to task failure
        submitted job triggered an exception|^(?:job ?)?state ?[:=] ?failed \(exit code [1-9]
        job entrypoint command failed|windows fatal exception: (?:access|stack)
        failed \(exitcode|exited on signal|mpi_abort was invoked|process to finish\W{1,5}\(failed
        (?:exit(?:s|ed)?|finished) with (?:non-zero|(?:exit |return )(?:code|status)[ :=]{1,3}-?[1-9])
        ^\W{0,4}training (?:failed|crashed)|训练失败|python[\d.]{0,5}: can't open file
    """,
}
# The script caught what ended its training, or only what spoilt one step of it.
CAUGHT = (
    r"\b(?:error|exception)(?: occurred)? (?:during|in|while) training\b|训练(?:过程中)?(?:出错|发生错误)"
)
# SLURM says this in hindsight, also of a job that only filled the page cache and ran to its end.
MEMORY_PEAK = r"memory limit at some point"
# With these, a signature tells of a recovery, or of start-up noise.
SURVIVED = r"""
    \b(?:skip(?:ping|ped)?|retry(?:ing)?|recover(?:ing|ed)?|ignor(?:ing|ed)|fall(?:ing)? ?back|continuing)\b
    \b(?:will restart|trying (?:again|batch|with)|reducing|halving|decreasing|not a failure)\b
    ran out of memory with exception|\bcuinit\b|failed to allocate .{0,60}from device|跳过|重试
    \binotify
"""
# Before a signature, these make it a word of advice.
ADVICE = r"\b(?:if|avoid|prevent|in case|may|might|could|unless|otherwise|no)\b"
# How a launcher or a peer reports a death that happened elsewhere.
ECHO = r"""
    childfailederror|calledprocesserror|process(?:raised|exited)exception|raytaskerror|systemexit|excepthook
    exitcode|(?:exit|return) (?:code|status)|non-zero|core dumped|^aborted|terminate called|mpi_abort
    exited unexpectedly|bad termination|terminating process because|triggered an exception|due to task failure
    the actor died|worker died|worker process has died|force terminated|entrypoint command failed
    ^(?:job ?)?state ?[:=] ?failed|cpucallback error
    \*\*\* step|tasks? \S{1,20}: terminated|error executing job|training (?:failed|crashed)|process to finish
"""
LOST_CONNECTION = r"connection (?:closed|reset) by|broken ?pipe|eoferror|distnetworkerror"
SIGKILL = r"""
    (?<!job )(?<!being )\bkilled\b(?! by (?:owner|signal: terminated))|sigkill|已杀死|signal:? 9\b
    (?:exit ?code|status)[ :=]{1,3}(?:-?9|137)\b
"""
CRASH = r"""
    segmentation fault|segfault|bus error|illegal instruction|floating point exception
    sig(?:segv|bus|fpe|ill)\b
    exit ?code[ :=]{1,3}(?:-(?:4|7|8|11)|13[2569])\b|signal:? (?:4|7|8|11)\b
"""
# The last line of a traceback, in its own case. A decimal after the colon makes it a metric.
EXCEPTION = (
    r"^(?:[a-z_][\w.]{0,120}\.)?(?:\w{1,60}(?:Error|Exception|Interrupt)|Exception|SystemExit|StopIteration)"
    r"(?:\([\w.]{1,60}\))?(?:$|:(?!\s{0,9}[-+]?(?:\d{0,9}\.\d|nan\b)))"
)
# Only NaN breaks the `Real()` constraint of a PyTorch distribution, as when a policy's weights are NaN.
ABOUT_NAN = r"\b(?:nans?|non-?finite|not finite)\b|satisfy the constraint (?:\w{1,30}\()?real\(\)"
BAD_LOSS = r"""
    \bloss (?:is|became|has become) (?:nan|inf|non-?finite)\b
    \b(?:nan|non-?finite) (?:in )?loss (?:detected|encountered)
"""
ASIDE = r"""
    exception ignored (?:in|on|while)|exception in (?:thread|callback)|exception was never retrieved
    --- logging error ---|error in atexit
"""
ERROR = r"""
    (?:^\W{0,3}|: )(?:fatal(?: error)?|error|错误)[\]:：!](?!\s{0,9}[-+]?(?:\d{0,9}\.\d|\d{1,3}%|nan\b))
    ^error (?:in|while|during)\b
"""
WARNING = r"""
    (?:^|[\s\[:*(])(?:[a-z]{0,30}warning[\]:!]|warn[\]:])|^\W{0,3}warning\b|nccl warn|警告
    \boverflow(?:!| detected)|gradient overflow|\b(?:nan|non-?finite)\b[^:=|,]{0,30}\b(?:detected|encountered)
"""
