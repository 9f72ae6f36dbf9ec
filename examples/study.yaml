# harness run-grid examples/study.yaml
name: examples
description: A model, a method and a meta-learner of one's own, on the embedded sample
corpora: [sample-english]
sources: [sample-dutch, sample-hindi]
tasks: [upos]
models: [hier-bilstm, ./window_model.py:WindowTagger]
methods: [single, ./confident.py:Confident, ./anil.py:ANIL]
sizes: [20]
seeds: [1, 2]
settings: {iterations: 20, inner_steps: 2, reach: 2, threshold: 0.6}
