"""How logs word the ordinary course of a training.

Each line is one expression, matched in lower case. Every gap is bounded, to keep matching linear.
"""

# Whatever the expressions below recognise holds one of these.
STEMS = """
    delet remov resum continu restor loaded
    start begin launch running finish complet done stop ended succe reached converge finalm finalw
    endof endtrain endthe trainingend trainingtime trainingtook totaltime elapsedtime runtime walltime
    end. end! isover quitting runsummary withexitcode withcode bestiteration evaluating validating testing
    =trainingloss( traintime executiontime finaltest finalval exitstatus exitcode
    finalstep usedfortraining solvedin
    nement amiento namento ramento abgeschl beendet selesai обучени 학습 学習
    恢复 继续 开始 完成 结束 完毕 停止 终止 早停
"""
# Whatever `save_sentences` recognises holds one of these.
SAVE_STEMS = """
    save saving writ wrote store storing dump snapshot checkpoint ckpt bestmodel newbest best!
    sauvegard enregistr guarda salva salvo speicher opgeslagen kayded zapis impan lưu
    сохран 저장 保存 儲存 存储
"""
# A line of a config dump or an echoed command, whatever it mentions.
SETTING = r"""
    ^(?:\w{1,20} ?[=:] ?)?namespace\(|^\+{1,3}\s|^(?:export|python3?|torchrun)\s|^--?[a-z]
    ^[\w.-]{1,80} \.{4}|^[|│] [\w ]{1,60} [|│]\s|(?:[:=]|\.{3}|\s)(?:true|false|none|null),?$
    ^['"]?[\w./-]{1,80}['"]?\s{0,60}[:=]\s{0,60}(?:['"].{0,200}['"]|[-+\d.e]{1,30}),?$
"""
# A sentence, though it ends as a setting does.
NO_SETTING = r"^\W{0,6}(?:[a-z]{1,12} ){0,3}sav(?:ed|ing)[ ,:]"

_STATE = r"(?:check ?points?|ckpts?|models?|weights|states?|state.dict|snapshots?|networks?|params|adapters?)"
_STATE_FILE = r"\.(?:pth?|ckpt|safetensors|h5|hdf5|keras|t7|pdparams|params|caffemodel)\b"
SAVE_BEGINS = r"\b(?:saving|storing|writing|dumping|snapshotting|checkpointing)\b|about to be saved|正在保存"
SAVE_DONE = r"(?<!to be )\b(?:saved|done|finished|completed?|took|successfully)\b"
DELETE = rf"""
    \b(?:delet|remov)(?:e|ed|ing)\b(?: [\w'-]{{1,20}}){{0,3}} (?:{_STATE}\b|\S{{0,200}}{_STATE_FILE})
    \b(?:delet|remov)(?:e|ed|ing)\b.{{0,200}}checkpoint-\d
    (?:{_STATE_FILE}|checkpoint\S{{0,80}}) (?:is |was |has been )?(?:deleted|removed)\b
"""
NO_DELETE = r"""
    (?<![\w/_-])(?:will|would|not|no|cannot|can't|unable|fail(?:ed|ure)?|if|please|deprecated)(?![\w/_-])
    (?<![\w/_-])sav(?:ed|ing)(?![\w/_-])|^[^/.\d]*\.?$
"""

RESUME = r"""
    \bresum(?:ed|ing)\b|\b(?:auto.?)?resume (?:from|training|checkpoint|at)\b|\brestarting from\b
    \bcontinu(?:e|ing) (?:training|from (?:checkpoint|epoch|step))\b
    \brestor(?:e|ed|ing) (?:\w{1,12} ){0,3}from\b
    \bloaded\b.{0,40}\bcheckpoint\b.{0,200}\b(?:epoch|step|iteration|updates)\b
    恢复训练|继续训练|从.{1,80}恢复
"""
NO_RESUME = r"""
    \b(?:no|not|cannot|ignoring|without|if|will|scratch|best|download(?:ing)?|pre-?trained|saved to)\b|未|没有
"""

START = r"""
    \b(?:start(?:ing|ed)?|begin(?:ning)?|launch(?:ing)?) (?:(?:of|the|a|new) ){0,2}(?:[\w-]{1,20} )?training\b
    \b(?:start|begin)(?:ing|ning)? (?:to )?(?:train|fine-?tuning)\b|\brunning training\b
    \b(?:training|fine-?tuning) (?:start(?:s|ed|ing)?|begins)\b|开始训练|训练开始
    ^={16} training loss \(\w{3} \w{3} [ \d:]{8,16}\) ={16}$
"""
# The line says nothing else, so it is no advice and no report of an earlier start.
PLAIN_START = r"^\W{0,40}(?:start(?:ing)?|begin(?:ning)?) (?:the )?(?:training|fine-?tuning)\W{0,40}$"
# The start or the end of one round is not that of the training.
ROUND = r"""
    \b(?:epoch|ep|round|fold|stage|phase|task|batch|episode|trial|client)[ :=#\[]{0,3}\d
    \b(?:this|one|an|each) epoch\b|\bepoch training\b
    \btraining (?:data|set|epoch|step|batch|samples?|examples?|config|checks?|prep|init|env|progress)
    \btraining loss(?! \(\w{3} \w{3} )|\btraining without --
    ^[^.!]{0,200}\b(?:will|when|once|until|before|not|estimated|expected)\b
    第.{1,8}[轮个]|(?:[ée]po(?:que|ca|che)|эпох|에포크|에폭|エポック)\w{0,2} ?\d|\d ?(?:에포크|에폭|エポック)
"""

CLOSING = r"""
    \b(?:(?:pre)?train(?:ing)?|fine-?tuning)(?: [a-z]{2,12}){0,2}[ _](?:finish(?:ed)?|completed?|done|ended)\b
    \ball (?:\d{1,6} )?epochs (?:\w{2,4} )?(?:finished|completed?|done)
    (?:finished|completed) all (?:\d{1,6} )?epochs
    \boptimi[sz]ation (?:finished|complete|done)
    \b(?:finish(?:ed)?|completed?|done(?: with)?|end(?: of)?) (?:the |all )?(?:training|fine-?tuning)\b
    \bfit`? stopped|\d epochs completed in
    \btraining (?:ends?|succeeded|is over)\W{0,6}$|训练(?:已经?|全部)?(?:完成|结束|完毕)|(?:完成|结束)训练
    \bentra[îi]nement termin[ée]|\bentrenamiento (?:completado|finalizado|terminado)
    \btreinamento (?:conclu[íi]do|finalizado)|\baddestramento (?:completato|terminato)
    \b(?:training|pelatihan) (?:abgeschlossen|beendet|selesai)|\bобучение (?:завершено|окончено)
    학습이? ?(?:완료|종료)|学習が?(?:完了|終了)
"""
# The Hugging Face Trainer's summary. If it counts tokens, every entry holds `train_runtime` too.
TRAINER_SUMMARY = r"(?<!train/)\btrain_runtime\b"
TRAINER_ENTRY = r"""
    (?<![\w/])(?:loss|learning_rate|grad_norm)\b
    ^(?!.{0,600}train_(?:loss|samples_per)).{0,600}(?:tokens|eval_loss)
"""
# These name an epoch as part of the result.
RESULT = r"\bbest\b|(?:finished|completed?|done|ended) (?:at|after)\b"
EARLY_STOP = r"""
    \bearly[ _-]?stop(?:ping|ped)?\b(?:\W{0,12}$|[ :,]{1,2}(?:at|after|on|in|due|since|because|no)\b)
    \bearly[ _-]?stop(?:ping)? (?:\w{1,10} ){0,2}(?:triggere?d|activated|reached|met)\b
    \bstop(?:ping|ped)[ _](?:training )?early\b
    \b(?:stop(?:ping|ped)?|quitting) training\b|\btraining stopped\b
    (?:improve|epochs|patience|reached).{0,80}\bstopping\W{0,3}$|signaling trainer to stop
    \bconvergence after \d|^\W{0,6}(?:the )?(?:model|training) (?:has )?converged\b
    \breached (?:the )?max(?:imum)?[ _](?:number of )?(?:steps|epochs|iter)
    \bmax(?:imum)?[ _](?:steps|epochs|iterations) reached|提前(?:停止|结束|终止)|早停|停止训练
"""
NO_STOP = r"""
    \b(?:will|if|when|until|counter|enabled|using|with patience|not stop)\b
    计数|耐心|(?:带|启用|使用)早停|早停[:：] ?(?:true|false)
"""
# These may close a smaller job than the training, or be printed on the way out of a crash.
LOOSE_CLOSING = r"""
    ^\W{0,40}(?:all )?(?:done|finish(?:ed)?|completed?|success|完成|结束)\s?(?:[!.。！]|\W{0,40}$)
    ^\W{0,40}(?:done|finished|completed),? (?:in|at|after|took) \d
    ^\W{0,6}(?:train(?:ing)?\] )?(?:(?:done|finished)[,.!]|end[.!]) .{0,60}\b(?:saved|best)
    \b(?:experiment|run|job|script|program) (?:is |has )?(?:finished|completed?|done|ended)\b
    exits successfully|(?:finished|exited) with (?:exit )?code 0\b|^successfully completed\.$
    process to finish\W{1,5}\(success|^\W{0,6}(?:wandb: )?run summary:$
    \b(?<!training )(?<!training the )final[ _](?:model|checkpoint|weights)\b
    sav(?:ed|ing)\b.{0,200}[_/]final\.\w{1,12}$
    ^\W{0,6}final (?:test (?:acc|results|metrics)|validation metrics)|^exit (?:status|code) ?[:=] ?0$
    \btotal (?:train(?:ing)?|execution) time\b(?!.{0,40}\bloss\b)
    ^\W{0,6}environment solved in \d
    ^loss for final step: -?\d|^[\d.]{1,20} seconds used for training\.$
    ^\W{0,6}training (?:time|took)\b|^\W{0,6}total (?:elapsed |run(?:ning)? ?|wall )?time\b
"""
RECAP = r"\bbest iteration(?: is)?:?$"

PAUSE = r"""
    ^\W{0,8}(?:running|start(?:ing)?|begin(?:ning)?) (?:the )?(?:eval(?:uation|uating)?|validation|testing)\b
    ^\W{0,8}(?:evaluating\b|validating\b|testing\W{0,4}$)|开始(?:验证|评估)
"""
NO_PAUSE = r"\d\.\d|\d%|\d/\d|\dit\b"
