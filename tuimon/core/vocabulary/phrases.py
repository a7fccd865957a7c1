"""What the wording of a line says has happened.

Patterns see at most a few hundred characters, in lower case, and bound every gap, so a line costs constant time.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache

from tuimon.core.draft import NoteKind
from tuimon.core.model import Cause

Meaning = tuple[NoteKind, Cause | None]

# Every line that `classify` recognises by its wording holds one of these, in lower case. Each has at least
# four bytes.
STEMS: tuple[str, ...] = (
    *[
        "traceback",
        "error",
        "exception",
        "interrupt",
        "exit",
        "warn",
        "fatal",
        "fail",
        "abort",
        "kill",
        "signal",
        "sigterm",
        "sigkill",
        "sigint",
    ],
    *[
        "sigsegv",
        "fault",
        "dumped",
        "terminat",
        "term_",
        "cancel",
        "preempt",
        "requeue",
        "evict",
        "exceed",
        "memory",
        "alloc",
        "exhausted",
    ],
    *[
        "space",
        "quota",
        "nccl",
        "watchdog",
        "timeout",
        "timed",
        "illegal",
        "assert",
        "overflow",
        "finite",
        "diverg",
        "explod",
        "minimum",
    ],
    *[
        "save",
        "saving",
        "writ",
        "wrote",
        "stor",
        "dump",
        "snapshot",
        "checkpoint",
        "ckpt",
        "resum",
        "continu",
        "load",
    ],
    *[
        "start",
        "begin",
        "launch",
        "running",
        "finish",
        "complet",
        "done",
        "stop",
        "ended",
        "success",
        "best",
        "total",
        "took",
        "reached",
    ],
    *["runtime", "elapsed", "converge", "eval", "valid", "testing", "iteration"],
    *(" nan", "nan ", " oom", "oom ", "oom:", "oom,", "end of", " end", "training time"),
    *[
        "保存",
        "恢复",
        "继续",
        "加载",
        "开始",
        "完成",
        "结束",
        "完毕",
        "停止",
        "早停",
        "警告",
        "错误",
        "失败",
        "异常",
        "不足",
        "溢出",
        "杀死",
        "中断",
        "验证",
        "评估",
    ],
)

_SIGNATURES: dict[Cause, str] = {
    "time_limit": r"due to time limit|job killed: (?:walltime|cput)|term_runlimit|\bdeadlineexceeded\b"
    r"|job .{0,40}exceeded .{0,20}(?:time|wall ?clock) limit|exceeded hard wallclock",
    "preempted": r"due to (?:preemption|job requeue)|term_preempt|\b(?:was|been|being|got|job|pod) (?:preempted|evicted)"
    r"|spot (?:instance )?(?:interruption|termination) notice",
    "oom": r"out of (?:host |device |gpu )?memory|outofmemory|\bmemoryerror|arraymemoryerror|_alloc_failed|std::bad_alloc"
    r"|resource[_ ]?exhausted(?:error)?:|can(?:'t|not) allocate memory|oom[-_ ]?kill(?: event|ed\b)"
    r"|exceeded (?:job|step) memory limit|term_memlimit|job killed: v?mem|\boom (?:when allocating|during optim)"
    r"|unable to allocate shared memory|(?:insufficient|out of) shared memory|low on memory|error_out_of_memory"
    r"|(?:显存|内存)(?:不足|溢出)",
    "disk_full": r"no space left on device|disk quota exceeded|pytorchstreamwriter failed|\bunexpected pos \d"
    r"|not enough space on the disk|(?:磁盘|设备上?)(?:空间不足|没有空间)",
    "nccl": r"nccl (?:error|timeout|communicator was aborted|operation .{0,30}(?:failed|timed out))"
    r"|\bnccl[a-z]{1,20}error|collective operation timeout|watchdog got stuck|distbackenderror",
    "cuda": r"\b(?:cuda|hip|cudnn|cublas|cusolver) (?:runtime )?(?:error|failure)(?::| \(?\d| at )|device-side assert"
    r"|illegal memory access|uncorrectable (?:ecc|nvlink)|acceleratorerror|(?:cublas|cudnn)_status_(?!success)"
    r"|cuda_error_(?:illegal|launch|ecc|unknown)|unspecified launch failure|fallen off the bus",
    "nan": r"loss scale already at minimum|minimum loss scale reached|floatingpointerror|nanlossduringtraining"
    r"|(?:\bnan\b|non-?finite|diverged|exploded).{0,60}\b(?:stopping|aborting|exiting|terminating)\b"
    r"|model diverged with loss",
    "interrupted": r"keyboard ?interrupt|\binterrupted by (?:the )?user|training (?:was )?interrupted"
    r"|(?:received|caught|got) (?:signal:? )?(?:sigint\b|2\b(?= death|$))|signals\.sigint|\(sigint\)|exiting from training early"
    r"|exit(?:ed with)?(?: exit)? ?(?:code|status):? 130\b|(?:用户|训练被?)中断",
    "killed": r"^(?:killed|terminated|已杀死)(?::? \d+)?$|\d killed\b|\d terminated  |\d 已杀死|task \S{1,20}: (?:killed|terminated)"
    r"|\*\*\* (?:job|step) .{1,120} cancelled|killed by signal:? (?:killed|terminated|9|15)|\bnode failure on"
    r"|death signal|got signal:|(?:received|caught) (?:signal:? )?sig(?:term|kill)|sigterm received|term_(?:owner|admin)"
    r"|(?:with|on) signal:? (?:sig(?:kill|term)|9\b|15\b)|died with <signals\.sig(?:kill|term)|job killed:"
    r"|(?:failed \(exitcode|return code|exit code|exit status)[ :=]{1,3}(?:-9|-15|137|143)\b",
    "exception": r"segmentation fault|\bsegfault|core dumped|^aborted$|(?:^|\d )(?:bus error|illegal instruction)"
    r"|fatal python error|terminate called|\bcheck failed: |failed \(exitcode|exited on signal|mpi_abort was invoked"
    r"|(?:exit(?:s|ed)?|finished|failed) with (?:a )?(?:non-zero|(?:exit |return |error )?(?:code|status)[ :=]{1,3}-?[1-9])"
    r"|error executing job with overrides|\.py: error: |^execution halted|thread '.{1,40}' panicked"
    r"|^training (?:failed|crashed)|训练失败",
}
_SURVIVED = (
    r"\b(?:skip(?:ping|ped)?|retry(?:ing)?|recover(?:ing|ed)?|ignor(?:ing|ed)|fall(?:ing)? ?back|continuing"
    r"|will restart|trying (?:again|batch|with)|reducing|halving|decreasing)\b|ran out of memory with exception|跳过|重试"
)
_ADVICE = r"\b(?:if|avoid|prevent|in case|may|might|could|unless|otherwise)\b"
_ECHO = (
    r"childfailederror|calledprocesserror|processraisedexception|processexitedexception|exitcode|core dumped"
    r"|(?:exit|return|error) (?:code|status)|non-zero|terminate called|mpi_abort|error executing job|^aborted"
    r"|connection (?:closed|reset) by|broken ?pipe|eoferror|exited unexpectedly|distnetworkerror|\*\*\* step "
    r"|task \S{1,20}: terminated|raytaskerror|training (?:failed|crashed)|systemexit"
)
_EXCEPTION = (
    r"(?:[a-z_][\w.]{0,120}\.)?(?:\w{1,60}(?:Error|Exception|Interrupt)|Exception|SystemExit|StopIteration)"
    r"(?:\([\w.]{1,60}\))?(?:$|:(?!\s*[-+]?(?:\d*\.\d|nan\b)))"
)
_ASIDE = (
    r"exception ignored (?:in|on|while)|--- logging error ---|exception in (?:thread|callback)"
    r"|error in (?:atexit|sys\.excepthook)|exception was never retrieved"
)
_SETTING = (
    r"^(?:\w{1,20} ?[=:] ?)?namespace\(|^\+{1,3} |^(?:export|python3?|torchrun) |^--?[a-z]|^[\w.-]{1,80} \.{4}"
    r"|^[|│] .{1,60} [|│] |^['\"]?[\w./-]{1,80}['\"]?\s{0,60}[:=]\s{0,60}(?:['\"].{0,200}['\"]|[-+\d.e]{1,30}),?$"
    r"|(?:[:=]|\.{3}|\s)\s?(?:true|false|none|null),?$"
)

_STATE = r"(?:check ?points?|ckpts?|models?|weights|states?|state.dict|snapshots?|networks?|param(?:eter)?s|adapters?)"
_STATE_FILE = r"\S{1,200}\.(?:pth?|ckpt|safetensors|h5|hdf5|keras|t7|pdparams|params|caffemodel|pth\.tar)\b"
_SAVE = (
    rf"\b(?:sav(?:e|ed|ing)|stor(?:ed|ing)|dump(?:ed|ing)|writing|wrote)\b(?: [\w'-]{{1,20}}){{0,3}} {_STATE}\b"
    rf"|\b{_STATE}\b[^,;]{{0,160}}\b(?:saved|stored|written)\b|\bsav(?:e|ed|ing)\b.{{0,60}}{_STATE_FILE}"
    r"|\bsav(?:ed|ing) (?:the |a )?(?:new |current )?(?:best|latest|last)\b|^\W{0,6}saving\W{0,6}$|\bsnapshotting\b"
    r"|\bsav(?:ed|ing)\b.{0,30}\S{0,200}(?:checkpoint|ckpt)|\bsav(?:ed|ing) (?:at|for) (?:epoch|step|iter)"
    r"|\bbest\b.{0,60}\bsav(?:ed|ing)\b|^\W{0,6}checkpointing\W{0,6}$|\bcheckpointing (?:model|to|at)\b"
    r"|['\"=](?:checkpoint_saved|saved?_checkpoint)['\" ](?!:)|保存.{0,12}(?:模型|权重|检查点|参数)|(?:模型|权重|检查点).{0,12}保存"
)
_NO_SAVE = (
    r"\b(?:will|would|not|no|never|cannot|can't|couldn't|fail(?:ed|ure)?|unable|skip(?:ping)?|without|every|only|if"
    r"|interval|freq(?:uency)?|load(?:ing|ed)?|restor(?:e|ed|ing)|resum(?:e|ed|ing)|remov(?:e|ed|ing)|delet(?:e|ed|ing)"
    r"|deprecated|you|please|use|using|found)\b(?![/_-])|\bsave\w{0,3} \w{1,12} (?:dir|directory|path|folder)\b"
    r"|\b(?:config(?:uration)?|tokenizer|predictions?|results|plots?|figures?|images?|samples|summary|graph|logs"
    r"|scores|card|outputs) (?:\w{1,10} )?(?:saved|written|to)\b|%\||将|不|未|失败|加载|路径"
)
_RESUME = (
    r"\bresum(?:ed|ing)\b|\b(?:auto.?)?resume (?:from|training|checkpoint|at)\b|\bcontinu(?:e|ing) (?:training|from) "
    r"|\brestor(?:e|ed|ing) (?:\w{1,12} ){0,3}from\b|\brestarting from\b"
    r"|\bloaded\b.{0,40}\bcheckpoint\b.{0,200}\b(?:epoch|step|iteration|updates)\b|恢复训练|继续训练|从.{1,80}恢复"
)
_NO_RESUME = r"\b(?:no|not|cannot|ignoring|without|if|will|to resume|scratch|best|download\w{0,3}|pre-?trained)\b|未|没有"
_START = (
    r"\b(?:start(?:ing|ed)?|begin(?:ning)?|launch(?:ing)?) (?:(?:of|to|the|a|new) ){0,2}(?:[\w-]{1,20} )?(?:training|fine-?tuning)\b"
    r"|\b(?:start|begin)(?:ing|ning)? (?:to )?train\b|\btraining (?:start(?:s|ed|ing)?|begins)\b|\brunning training\b"
    r"|开始训练|训练开始"
)
# The start or the end of one round is not that of the training.
_ROUND = (
    r"\b(?:epoch|ep|round|fold|stage|phase|task|batch|episode|trial)\b[ :=#\[]{0,3}\d|\b(?:this|one|an|each) epoch\b"
    r"|\btraining (?:data|set|epoch|step|batch|samples?|examples?|loss)|\b(?:will|when|once|until|before|not)\b|第.{1,8}[轮个]"
)
_CLOSING = (
    r"\b(?:training|train|fine-?tuning|optimi[sz]ation)(?: (?:is|was|has|been|run|job|loop|process|successfully|all)){0,3}"
    r"[ _](?:finish(?:ed)?|completed?|done|ended|ends|succeeded)\b(?!['\"]?: ?(?:false|true|\d{1,3}%))"
    r"|\b(?:finish(?:ed)?|completed?|done(?: with)?|end(?: of)?) (?:the |all )?(?:training|fine-?tuning)\b"
    r"|\btrain_runtime\b|\btotal training time\b|\bfit`? stopped|\d epochs completed in|optimization finished"
    r"|训练(?:已经?|全部)?(?:完成|结束|完毕)|(?:完成|结束)训练"
)
_EARLY_STOP = (
    r"\bearly[ _-]?stop(?:ping|ped)?\b(?:[ :,!.*]{0,12}$|[ :,]{1,2}(?:at|after|triggered|activated|reached|on|in|due|since|because|no\b))"
    r"|\bstop(?:ping|ped)[ _](?:training )?early\b|\b(?:stopping|stop|stopped) training\b|\btraining stopped\b"
    r"|(?:improve|epochs|patience).{0,80}\bstopping\W{0,3}$|signaling trainer to stop|\bconvergence after \d"
    r"|\b(?:reached (?:the )?max(?:imum)?[ _](?:number of )?(?:steps|epochs|iter)|max(?:imum)?[ _](?:steps|epochs|iterations) reached)"
    r"|提前(?:停止|结束|终止)|早停(?!计数)|停止训练"
)
_NO_STOP = r"\b(?:will|if|when|until|counter|enabled|using|with patience|not stop)\b|\bpatience[ :=]{1,2}\d{1,4}\W{0,2}$|计数"
# These may close a smaller job than the training.
_LOOSE_CLOSING = (
    r"^\W{0,12}(?:all )?(?:done|finish(?:ed)?|completed?|success|the end|完成|结束)\s?(?:[!.。！]|\W{0,12}$|(?:in|at|after) \d)"
    r"|\b(?:experiment|run|job|script|program) (?:is |has )?(?:finished|completed?|done|ended)\b|\bsuccessfully completed\.$"
    r"|exits successfully|(?:finished|exited) with (?:exit )?code 0\b|^\W{0,6}(?:total )?training (?:time|took)\b"
    r"|^\W{0,6}total (?:elapsed |run(?:ning)? ?|wall )?time(?: elapsed| taken| used)?\b"
)
_RECAP = r"\bbest iteration(?: is)?:?$"
_PAUSE = (
    r"^\W{0,8}(?:(?:running|starting|start|begin|beginning) (?:the )?(?:eval(?:uation|uating)?|validation|testing)\b"
    r"|(?:evaluating|validating|computing validation)\b|testing\W{0,4}$)|开始(?:验证|评估)"
)
_WARNING = (
    r"(?:^|[\s\[:*(])(?:[a-z]{0,30}warning[\]:!]|warn[\]:])|nccl warn|^\W{0,3}warning\b|\boverflow(?:!| detected)"
    r"|gradient overflow|\b(?:nan|non-?finite)\b.{0,30}\b(?:detected|found|encountered)|\bloss is nan|警告"
)
_ERROR = r"(?:^\W{0,3}|: )(?:fatal(?: error)?|error|错误)[\]:：!](?!\s*[-+]?(?:\d*\.\d|\d+%|nan\b))|^error (?:in|while|during)\b"


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use: start-up does not pay for wordings that a log never comes near."""
    return re.compile(source)


def _says(source: str, text: str, unless: str | None = None) -> bool:
    return bool(_pattern(source).search(text)) and not (unless and _pattern(unless).search(text))


def _gist(message: str) -> str:
    """The two ends of the line, since a message may be glued to the end of a long one."""
    text = message.strip()
    return (text if len(text) <= 600 else f"{text[:400]} … {text[-200:]}").lower()


@lru_cache(maxsize=256)
def _meaning(text: str, level: str | None, raised: bool) -> Meaning | None:
    is_warning = level in ("warning", "warn") or _says(_WARNING, text)
    if "traceback (most recent call last)" in text or text.startswith("stack traceback:"):
        # One that is logged as a warning has been handled, and can be the cause of nothing.
        return "traceback", None if is_warning else "exception"
    if raised:
        return "exception", None if level in ("warning", "warn") else cause_of_exception(text)
    if _says(_ASIDE, text):
        return "aside", None
    if _says(_SETTING, text) and not is_warning:
        return None
    cause = _cause(text)
    if cause and _is_fatal(text, cause, is_warning):
        return "fatal", cause
    if level in ("error", "critical", "fatal") or _says(_ERROR, text):
        return "error", None
    kind = _progress(text)
    if kind and not (is_warning and kind in ("start", "finish")):
        return kind, None
    return ("warning", None) if is_warning or (cause and _says(_SURVIVED, text)) else None


def classify(message: str, level: str | None = None) -> Meaning | None:
    """What a line tells of, given its text without the logging prefix and the prefix's level."""
    text = _gist(message)
    if level not in ("warning", "warn", "error", "critical", "fatal") and not any(s in text for s in STEMS):
        return None
    return _meaning(text, level, bool(_pattern(_EXCEPTION).match(message[:300].strip())))


def cause_of_exception(message: str) -> Cause:
    """The cause that the last line of a traceback gives."""
    text = _gist(message)
    about_nan = _says(r"\b(?:nans?|non-?finite|not finite)\b", text)
    return _cause(text) or ("nan" if about_nan else "exception")


def _cause(text: str) -> Cause | None:
    return next((cause for cause, signature in _SIGNATURES.items() if _says(signature, text)), None)


def _is_fatal(text: str, cause: Cause, is_warning: bool) -> bool:
    """Whether a signature tells of a death, rather than of a recovery or of what might happen."""
    signature = _pattern(_SIGNATURES[cause]).search(text)
    if signature is None or _says(_ADVICE, text[: signature.start()]) or _says(_SURVIVED, text):
        return False
    # Launchers report a signal from outside as a mere warning.
    return not is_warning or cause in ("time_limit", "preempted", "killed", "interrupted", "nan")


def _progress(text: str) -> NoteKind | None:
    if _says(_RECAP, text):
        return "recap"
    if _says(_SAVE, text, unless=_NO_SAVE):
        return "checkpoint"
    if is_closing(text) or is_loose_closing(text):
        return "finish"
    if _says(_RESUME, text, unless=_NO_RESUME):
        return "resume"
    if _says(_START, text, unless=_ROUND):
        return "start"
    return "pause" if _says(_PAUSE, text, unless=r"\d\.\d|\d%|\d/\d") else None


def is_closing(message: str) -> bool:
    """Whether the line says in so many words that the training is over."""
    text = _gist(message)
    if _says(_CLOSING, text):
        return not _says(_ROUND, text) or _says(r"\b(?:best|at|after)\b|train_runtime", text)
    return _says(_EARLY_STOP, text, unless=_NO_STOP) or _says(_RECAP, text)


def is_loose_closing(message: str) -> bool:
    return _says(_LOOSE_CLOSING, _gist(message), unless=_ROUND)


def is_echo(message: str) -> bool:
    """Whether the line is how a launcher or a peer reports a death that happened elsewhere."""
    return _says(_ECHO, _gist(message))
