# harness run-grid few-shot
description: "the meta-learning chapter's Table 5.2: tagging unseen languages from 1 or 5 sentences"
extends: parts/nine-languages.yaml
corpora:
  - UD_Bhojpuri-BHTB
  - UD_Hindi-HDTB
  - UD_Marathi-UFAL
  - UD_Sanskrit-UFAL
  - UD_Magahi-MGTB
  - UD_English-GUM
  - UD_German-HDT
  - UD_Dutch-LassySmall
  - UD_Danish-DDT
methods: [single, joint, reptile, maml]
few_shot: true
ways: [2, 4]
shots: [1, 5]

published:
  - source: the meta-learning chapter, Table 5.2
    task: upos
    model: residual-crf
    rows:  # each of its five repeats holds out as many languages as there are ways
      - {ways: 2, size: 1, languages: 2, scores: {maml: 73.50 ± 2.08, reptile: 48.14 ± 0.21}}
      - {ways: 2, size: 5, languages: 2, scores: {maml: 73.90 ± 0.87, reptile: 54.70 ± 0.57}}
      - {ways: 4, size: 1, languages: 4, scores: {maml: 61.41 ± 2.17, reptile: 47.23 ± 0.64}}
      - {ways: 4, size: 5, languages: 4, scores: {maml: 64.52 ± 0.86, reptile: 48.59 ± 1.52}}
