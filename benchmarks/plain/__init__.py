"""The networks and meta-learners in plain PyTorch, as test oracles and benchmark baselines.

They share no computation with `harness`. Characters are encoded once per word occurrence, `nn.LSTM`
runs on packed sequences, `nn.Conv1d` on padded ones, and the CRF is pytorch-crf's.
"""
