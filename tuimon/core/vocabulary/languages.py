"""The commonest words of a training log in other languages."""

from __future__ import annotations

import re

_TRANSLATIONS = {
    "loss": "损失 損失 손실 pérdida perdida perda perte perdita verlust потери потеря лосс "
    "kayıp kaybı strata втрати ztráta verlies",
    "cost": "代价 costo coste custo coût kosten",
    "accuracy": "准确率 準確率 正确率 正確率 精度 正解率 정확도 "
    "precisión précision acurácia exactitud accuratezza genauigkeit точность "
    "doğruluk doğruluğu başarısı akurasi",
    "error": "误差 誤差 오차 ошибка erreur fehler erro errore hata hatası błąd",
    "train loss": "trainingsverlust",
    "val loss": "validierungsverlust",
    "test loss": "testverlust",
    "test accuracy": "testgenauigkeit",
    "val accuracy": "validierungsgenauigkeit",
    "recall": "召回率",
    "reward": "奖励 獎勵 報酬 보상 recompensa récompense",
    "lr": "学习率 學習率 学習率 학습률",
    "time": "时间 時間 耗时 耗時 시간 用时 время tiempo tempo temps zeit süre czas waktu",
    "speed": "速度",
    "best": "最佳 最好 最优",
    "train": "训练 訓練 학습 훈련 treino treinamento entrenamiento entraînement "
    "addestramento обучение обучении обучения eğitim",
    "val": "验证 驗證 评估 評估 検証 검증 validación validação "
    "validazione validierung валидация валидации doğrulama validasi",
    "test": "测试 測試 テスト 테스트 prueba teste тест тесте",
    "epoch": "轮次 轮数 轮 エポック 에포크 에폭 época epoca époque epoche "
    "эпоха епоха epoka epocha dönem vòng",
    "step": "训练次数 迭代次数 迭代 步数 步 ステップ 반복 스텝 "
    "iteración iteracion iteraciones itération iteração iteracao iterazione iteracja iterasi "
    "paso passo étape schritt шаг итерация adım",
    "batch": "批次 배치 バッチ lote батч",
}
# Vietnamese writes each syllable apart.
_PHRASES = {"mất mát": "loss", "độ chính xác": "accuracy", "huấn luyện": "train", "kiểm tra": "test"}
_ENGLISH = _PHRASES | {word: english for english, words in _TRANSLATIONS.items() for word in words.split()}
# Chinese, Japanese and Korean put no space around a word. In other scripts, each word is looked up.
_UNSPACED = sorted((word for word in _ENGLISH if word[0] > "\u3000"), key=len, reverse=True)
_FOREIGN = "|".join([f"(?i:{'|'.join(_PHRASES)})", *_UNSPACED, r"[^\W\d_\u3000-\uffff]+"])
_ASCII_WORD = re.compile("[a-z]+")


def in_english(name: str) -> str:
    if name.isascii() and _ENGLISH.keys().isdisjoint(_ASCII_WORD.findall(name.lower())):
        return name
    return re.sub(_FOREIGN, _translated, name)


def _translated(found: re.Match[str]) -> str:
    english = _ENGLISH.get(found[0].lower())
    return f" {english} " if english else found[0]
