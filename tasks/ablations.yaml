# harness run-grid ablations
description: "the chapter's ablations: of the model's parts, and of the high-resource source"
extends: low-resource
corpora: [UD_Sanskrit-UFAL, UD_Marathi-UFAL]
same_script: true
comparisons:
  - [maml (same script), single]
  - ["maml (no Hindi, same script)", maml (same script)]
grids:
  - methods: [single, maml]
    models:
      - residual-crf
      - residual-crf-no-characters
      - residual-crf-no-residual
      - residual-crf-attention
  - methods: [maml]
    variant: no Hindi
    sources: [UD_Bhojpuri-BHTB, UD_Marathi-UFAL, UD_Sanskrit-UFAL, UD_Magahi-MGTB]
