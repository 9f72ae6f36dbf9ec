"""Pretrained Hugging Face encoders, as a source of features for words."""
