# harness run-grid benchmarks/masakhaner.yaml --data DIR
# DIR is data/ of github.com/masakhane-io/masakhane-ner.
name: masakhaner
description: Entity F1 on MasakhaNER 1, for docs/performance.md
corpora:
  - {name: amh, language: Amharic}
  - {name: hau, language: Hausa}
  - {name: ibo, language: Igbo}
  - {name: lug, language: Luganda}
  - {name: pcm, language: Naija}
  - {name: swa, language: Swahili}
tasks: [ner]
models: [feature-crf, hybrid-crf, pretrained-crf]
methods: [single]
sizes: [all]
seeds: [1, 2, 3]
by_language: true
