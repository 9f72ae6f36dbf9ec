# harness tune tuning/studies/meta-learners.yaml --space tuning/studies/small-budget.yaml
name: tune-meta-learners
corpora: [UD_Marathi-UFAL, UD_Sanskrit-UFAL]
# None is in a language of the chapter, so the findings may be used on any of its nine.
sources:
  - UD_Belarusian-HSE
  - UD_Bulgarian-BTB
  - UD_Lithuanian-HSE
  - UD_Polish-PDB
  - UD_Russian-GSD
  - UD_Slovenian-SSJ
tasks: [upos]
models: [residual-crf]
methods: [joint, reptile, maml]
few_shot: true
ways: [2]
shots: [5]
seeds: [1]
