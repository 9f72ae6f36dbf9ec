# harness run-grid benchmarks/morphology.yaml
name: morphology
description: UFeats and lemmas from scratch, for docs/performance.md
corpora: [UD_Hungarian-Szeged, UD_Tamil-TTB, UD_Marathi-UFAL]
tasks: [feats, lemma]
models: [feature-crf, hybrid-crf]
methods: [single]
sizes: [all]
seeds: [1, 2, 3]
by_language: true
