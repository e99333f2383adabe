"""A trained model on disk: `config.json`, `weights.safetensors` and a model card."""
