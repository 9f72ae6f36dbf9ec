# harness run-grid low-resource --set corpora=UD_Marathi-UFAL
description: "the chapter's Table 5.3: seven targets, meta-trained and from scratch"
extends: parts/nine-languages.yaml
corpora:
  - UD_Sanskrit-UFAL
  - UD_Marathi-UFAL
  - UD_Bhojpuri-BHTB
  - UD_Magahi-MGTB
  - UD_English-GUM
  - UD_Dutch-LassySmall
  - UD_Danish-DDT
sources:
  - UD_Bhojpuri-BHTB
  - UD_Hindi-HDTB
  - UD_Marathi-UFAL
  - UD_Sanskrit-UFAL
  - UD_Magahi-MGTB
  - UD_English-GUM
  - UD_German-HDT
  - UD_Dutch-LassySmall
  - UD_Danish-DDT
resample: true
meta_seed: 1  # as in the chapter, one initialisation serves all five splits
by_language: true
claim: corpora  # over seven languages, four corrected comparisons could never earn a star
grids:
  - {methods: [single], models: [residual-crf, ncrf, lan]}
  - {methods: [joint, reptile, maml]}
  - {methods: [maml], same_script: true}

published:
  - source: &chapter the meta-learning chapter, Table 5.3
    task: upos
    model: residual-crf
    rows:
      - {language: Sanskrit, scores: {single: 72.92, maml: 75.92, maml (same script): 76.41}}
      - {language: Marathi, scores: {single: 77.39, maml: 82.65, maml (same script): 87.24}}
      - {language: Bhojpuri, scores: {single: 89.18, maml: 89.82, maml (same script): 89.29}}
      - {language: Magahi, scores: {single: 88.39, maml: 89.28, maml (same script): 88.39}}
      - {language: English, scores: {single: 88.94, maml: 89.16, maml (same script): 90.91}}
      - {language: Dutch, scores: {single: 89.30, maml: 87.42, maml (same script): 90.94}}
      - {language: Danish, scores: {single: 87.84, maml: 83.50, maml (same script): 84.68}}
  - source: *chapter
    task: upos
    model: ncrf
    rows:
      - {language: Sanskrit, scores: {single: 74.88}}
      - {language: Marathi, scores: {single: 87.05}}
      - {language: Bhojpuri, scores: {single: 87.25}}
      - {language: Magahi, scores: {single: 84.07}}
      - {language: English, scores: {single: 90.14}}
      - {language: Dutch, scores: {single: 90.29}}
      - {language: Danish, scores: {single: 88.44}}
  - source: *chapter
    task: upos
    model: lan
    rows:
      - {language: Sanskrit, scores: {single: 61.61}}
      - {language: Marathi, scores: {single: 76.70}}
      - {language: Bhojpuri, scores: {single: 82.15}}
      - {language: Magahi, scores: {single: 77.17}}
      - {language: English, scores: {single: 86.60}}
      - {language: Dutch, scores: {single: 88.18}}
      - {language: Danish, scores: {single: 70.30}}
