"""The commonest words of a training log in other languages."""

from __future__ import annotations

import re

_TRANSLATIONS = {
    "loss": "损失 損失 손실 pérdida perdida perda perte perdita verlust потери потеря",
    "accuracy": "准确率 準確率 正确率 正確率 精度 正解率 정확도 "
    "precisión précision acurácia genauigkeit точность",
    "recall": "召回率",
    "reward": "奖励 獎勵 報酬 보상 recompensa récompense",
    "lr": "学习率 學習率 学習率 학습률",
    "time": "时间 時間 耗时 耗時 시간 用时",
    "speed": "速度",
    "best": "最佳 最好 最优",
    "train": "训练 訓練 학습 훈련 treino treinamento entrenamiento entraînement",
    "val": "验证 驗證 评估 評估 検証 검증 validación validação",
    "test": "测试 測試 テスト 테스트",
    "epoch": "轮次 轮数 轮 エポック 에포크 에폭 época epoca époque epoche эпоха",
    "step": "训练次数 迭代次数 迭代 步数 步 ステップ iteración itération шаг итерация",
    "batch": "批次",
}
_ENGLISH = {word: english for english, words in _TRANSLATIONS.items() for word in words.split()}
_FOREIGN = "(?i)" + "|".join(
    # Chinese, Japanese and Korean put no space around a word.
    word if word[0] > "\u3000" else rf"(?<![^\W_]){word}(?![^\W_])"
    for word in sorted(_ENGLISH, key=len, reverse=True)
)
_FOREIGN_IN_ASCII = re.compile("|".join(filter(str.isascii, _ENGLISH)))


def in_english(name: str) -> str:
    if name.isascii() and not _FOREIGN_IN_ASCII.search(name.lower()):
        return name
    return re.sub(_FOREIGN, lambda found: f" {_ENGLISH.get(found[0].lower(), '')} ", name)
