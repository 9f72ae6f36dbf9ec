# The corpora of the meta-learning chapter's Table 5.1, as the UD files that have its counts.
catalogue:
  - {name: UD_Hindi-HDTB, release: r2.6, use: train}
  - {name: UD_Marathi-UFAL, resplit: true}
  - {name: UD_English-GUM, release: r2.6, use: dev}
  - {name: UD_German-HDT, release: r2.6, use: dev}
  - {name: UD_Dutch-LassySmall, release: r2.6, use: test}
  - {name: UD_Danish-DDT, use: test}
tasks: [upos]
models: [residual-crf]
baseline: single
seeds: [1, 2, 3, 4, 5]
