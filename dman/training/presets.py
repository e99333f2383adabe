"""What `dman train --model NAME` trains."""

from dataclasses import replace
from typing import NamedTuple

from dman.models.configs import AcmagcnnConfig, BertSpcConfig, DmanConfig, ModelConfig, TbgcnConfig
from dman.schemas.encoders import BERT, ROBERTA
from dman.schemas.training import TrainingConfig


class Preset(NamedTuple):
    """An architecture, its hyperparameters and its datasets."""

    model_config: ModelConfig
    training_config: TrainingConfig
    datasets: tuple[str, ...]
    encoder_from: str | None = None  # a checkpoint that initializes the encoder
    start_from: str | None = None  # a checkpoint that initializes all of its own parameters


DMAN_CONFIG = DmanConfig(
    encoder=ROBERTA,
    pair_input=False,
    num_attention_heads=6,
    extracts_aspects=True,
    residual_scale=0.15,
    predicate_spans=True,
    implicit_aspects=True,
)
DMAN_PAPER_CONFIG = DmanConfig(
    encoder=BERT,
    lora_rank=16,
    hidden_size=768,
    num_attention_heads=1,
    intermediate_size=768,
    max_relative_position=0,
    residual=False,
    normalize_scores=False,
)
TBGCN_CONFIG = TbgcnConfig(encoder=ROBERTA, hidden_size=256)
ACMAGCNN_CONFIG = AcmagcnnConfig(
    encoder=ROBERTA, lora_rank=16, hidden_size=256, extracts_aspects=True
)
BERT_SPC_CONFIG = BertSpcConfig(encoder=BERT, lora_rank=16, hidden_size=768)

BASELINE_TRAINING_CONFIG = TrainingConfig(
    epochs=3,
    extra_decay_epochs=0,
    frozen_layers=6,
    encoder_dropout=False,
    max_batch_tokens=480,
    encoder_learning_rate=8e-4,
    label_smoothing=0,
    attribution_loss_weight=0,
    extraction_loss_weight=0,
    probe_loss_weight=0,
    mams_loss_weight=1,
    augment=False,
    tune_blocks=True,
    pooled_dropout=0,
)
"""Cross-entropy and nothing else, as in the papers."""

_DMAN_TRAINING_CONFIG = TrainingConfig(
    epochs=10,
    extra_decay_epochs=0,
    frozen_layers=4,
    encoder_dropout=False,
    encoder_learning_rate=3e-4,
    attribution_loss_weight=0.3,
    occlusion_texts=700,
    occlusion_repeats=2,
    occlusion_loss_weight=3.0,
    sampling_rates={
        "lap14": 0.45,
        "rest14": 0.45,
        "mams": 0.22,
        "memd": 0.3,
        "memd-lap-rest": 0.12,
        "dmaste": 0.3,
        "oats": 0.08,
        "tsa-md": 0.33,
        **dict.fromkeys(("goods", "services", "technology", "travel"), 0.2),
        **dict.fromkeys(("laptops", "restaurants"), 0.33),
        **dict.fromkeys(("apps", "implicit", "indirect", "informal"), 0.67),
    },
    extraction_source_weights={"lap14": 2.0, "rest14": 1.5},
    max_characters=520,
    validation_texts=200,
    max_graph_batches=150,
)

PRESETS = {
    "dman": Preset(
        DMAN_CONFIG,
        _DMAN_TRAINING_CONFIG,
        ("lap14", "rest14", "mams", "memd", "memd-lap-rest", "dmaste", "oats", "tsa-md"),
    ),
    "dman-paper": Preset(
        DMAN_PAPER_CONFIG,
        # With no normalization and no residual, its wide blocks diverge at the default rate.
        replace(BASELINE_TRAINING_CONFIG, max_graph_batches=150, head_learning_rate=1e-4),
        ("lap14", "rest14", "rest16", "rest15", "mams"),
    ),
    "tbgcn": Preset(
        TBGCN_CONFIG,
        replace(
            BASELINE_TRAINING_CONFIG,
            frozen_layers=2,
            encoder_learning_rate=4e-4,
            head_learning_rate=5e-4,
            label_smoothing=0.05,
        ),
        ("lap14", "rest14", "twitter"),
        encoder_from="dman",
    ),
    "acmagcnn": Preset(
        ACMAGCNN_CONFIG,
        replace(
            BASELINE_TRAINING_CONFIG,
            encoder_learning_rate=6e-4,
            head_learning_rate=1e-3,
            extraction_loss_weight=0.5,
            augment=True,
        ),
        ("lap16-categories", "res16-categories"),
    ),
    "bert-spc": Preset(BERT_SPC_CONFIG, BASELINE_TRAINING_CONFIG, ("lap14", "rest14", "mams")),
}
