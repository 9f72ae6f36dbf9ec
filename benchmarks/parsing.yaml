# harness run-grid benchmarks/parsing.yaml
name: parsing
description: LAS from scratch and with frozen xlm-roberta-base, for docs/parsing.md
corpora: [UD_Hungarian-Szeged, UD_Tamil-TTB, UD_Marathi-UFAL]
tasks: [parse]
models: [hybrid-crf, pretrained]
methods: [single]
sizes: [all]
seeds: [1, 2, 3]
by_language: true
