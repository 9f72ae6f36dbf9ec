# harness run-grid hindi-size --set 'source_sizes.UD_Hindi-HDTB=[1000,6000]'
description: "the chapter's Figures 5.3 and 5.4: accuracy against the amount of Hindi"
extends: low-resource
corpora: [UD_Sanskrit-UFAL, UD_Marathi-UFAL]
same_script: true
source_sizes:
  UD_Hindi-HDTB: [1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000, 9000, 10000]
grids:
  - {methods: [single, maml]}
