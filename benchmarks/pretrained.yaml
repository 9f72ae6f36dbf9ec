# harness run-grid benchmarks/pretrained.yaml
name: pretrained
description: Frozen xlm-roberta-base beside hier-bilstm, for docs/performance.md
models: [pretrained, hier-bilstm]
seeds: [1, 2, 3]
by_language: true
grids:
  - {corpora: [UD_Hungarian-Szeged], tasks: [deprel], methods: [single, mtl], sizes: [100]}
  - {corpora: [UD_Hungarian-Szeged], tasks: [upos], methods: [single], sizes: [100]}
  - {corpora: [UD_Marathi-UFAL], tasks: [upos], methods: [single], sizes: [all]}
