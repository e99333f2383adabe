"""The pretrained encoder with LoRA, pooled to words (the paper's E_0)."""

from typing import Any, Self

import torch
import transformers
from torch import Tensor, nn

from dman.models import lora
from dman.models.batches import EncoderInputs


class Encoder(nn.Module):
    """A transformer with LoRA. It may run in reduced precision, but it returns float32."""

    def __init__(
        self, transformer: transformers.PreTrainedModel, lora_rank: int, lora_scale: float
    ) -> None:
        """Freeze `transformer` and add LoRA to its linear layers, unless `lora_rank` is 0."""
        super().__init__()
        if lora_rank:
            lora.inject_adapters(transformer, lora_rank, lora_scale)
        config = transformer.config
        self.transformer = transformer
        self.hidden_size: int = config.hidden_size
        self.layer_count: int = config.num_hidden_layers
        self.pad_token_id: int = config.pad_token_id or 0
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._frozen_layer_count = 0

    def forward(self, inputs: EncoderInputs, input_embeddings: Tensor | None = None) -> Tensor:
        """Return one vector per word, [text, word, hidden].

        Args:
            inputs: The padded tokens.
            input_embeddings: Replaces the embeddings of `inputs.input_ids`.
        """
        output = self._run_transformer(inputs, input_embeddings)
        return inputs.pooling_matrix @ output.last_hidden_state.float()

    def encode_with_attention(
        self, inputs: EncoderInputs, input_embeddings: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Encode tokens, and also compute attention weights.

        Returns:
            The hidden states, [text, token, hidden], and the last layer's attention averaged over
            heads, [text, token, word].
        """
        output = self._run_transformer(inputs, input_embeddings, output_attentions=True)
        attention = output.attentions[-1].float().mean(1) @ inputs.token_to_word_matrix.mT
        return output.last_hidden_state.float(), attention

    def embed_tokens(self, input_ids: Tensor) -> Tensor:
        """Return the input embeddings, [text, token, hidden]."""
        return self.transformer.get_input_embeddings()(input_ids)

    def merge_adapters(self) -> None:
        """Merge LoRA into the pretrained weights. The encoder can then no longer be trained."""
        lora.merge_adapters(self.transformer)

    def set_precision(self, dtype: torch.dtype) -> None:
        """Convert the pretrained weights. Unmerged LoRA matrices stay float32."""
        for name, parameter in self.named_parameters():
            if not lora.is_adapter_parameter(name):
                parameter.data = parameter.data.to(dtype)

    def freeze_layers(self, layer_count: int) -> None:
        """Disable gradients and dropout in the lowest layers, so that backward skips them."""
        self._frozen_layer_count = layer_count
        for name, parameter in self.transformer.named_parameters():
            parameter.requires_grad_(lora.is_adapter_parameter(name) and not self._is_frozen(name))
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        """Set the training mode of the layers that are not frozen."""
        self.training = mode
        for name, module in self.transformer.named_modules():
            module.training = mode and not self._is_frozen(name)
        return self

    def _is_frozen(self, name: str) -> bool:
        """Read the layer index from a qualified name. Modules with none count as layer 0."""
        layer_index = next((int(part) for part in name.split(".") if part.isdigit()), 0)
        return layer_index < self._frozen_layer_count

    def _run_transformer(
        self, inputs: EncoderInputs, input_embeddings: Tensor | None, **options: Any
    ) -> Any:
        if input_embeddings is None:
            input_embeddings = self.embed_tokens(inputs.input_ids)
        if self._has_token_types:
            options["token_type_ids"] = inputs.token_type_ids
        return self.transformer(
            inputs_embeds=input_embeddings, attention_mask=inputs.attention_mask.long(), **options
        )
