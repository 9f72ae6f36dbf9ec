extends: ../low-resource/study.yaml
name: low-resource-tuned
description: "the chapter's Table 5.3, with tuned meta-learners"
comparisons:
  - [joint (tuned), single]
  - [reptile (tuned), single]
  - [maml (tuned), single]
  - [maml (tuned), reptile (tuned)]
  - [maml (tuned), joint (tuned)]
grids:
  - {methods: [single]}
  # The rates of tuning/found/meta-learners.yaml, whose search saw none of these languages.
  - {variant: tuned, methods: [joint], settings: {meta_rate: 0.0245}}
  - {variant: tuned, methods: [reptile], settings: {inner_rate: 0.0163, reptile_step: 0.786, inner_steps: 3}}
  - {variant: tuned, methods: [maml], settings: {inner_rate: 0.0279, meta_rate: 0.0105}}
