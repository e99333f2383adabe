"""Training and fine-tuning. Start at `trainer.py`."""
