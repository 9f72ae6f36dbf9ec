# The fifteen languages of `transductive` with the smallest treebanks, as encoding is the cost.
name: pretrained
description: Frozen xlm-roberta-base beside hier-bilstm, with and without self-training
corpora:
  - UD_Arabic-PUD
  - UD_Belarusian-HSE
  - UD_Danish-DDT
  - UD_Dutch-Alpino
  - UD_Galician-TreeGal
  - UD_German-PUD
  - UD_Hebrew-HTB
  - UD_Hindi-PUD
  - UD_Japanese-GSD
  - {name: UD_Kazakh-KTB, resplit: true}
  - UD_Lithuanian-HSE
  - UD_North_Sami-Giella
  - UD_Russian-GSD
  - UD_Tamil-TTB
  - UD_Turkish-FrameNet
tasks: [deprel]
models: [hier-bilstm, pretrained]
methods: [mtl, aux-st, mtl-full-aux]
sizes: [100]
seeds: [1]
by_language: true
comparisons:
  - [aux-st, mtl]
  - [mtl-full-aux, mtl]
  - [aux-st, mtl-full-aux]
