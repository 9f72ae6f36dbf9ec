# harness run-grid quick-meta
description: a demonstration of few-shot meta-learning on the embedded sample, offline
corpora: [sample-english, sample-dutch, sample-hindi, sample-marathi]
tasks: [upos]
models: [residual-crf]
methods: [single, joint, reptile, maml]
baseline: single
few_shot: true
ways: [2]
shots: [5]
seeds: [1, 2]
settings: {iterations: 20}
