# What `harness tune` searches. A file given with --space overrides these keys, and each space.
trials: 12  # of each search, the study's own settings included
cells: 4  # that a trial is scored on, at most

# A cell takes the space of its method, else `meta` if it meta-learns, else that of its model,
# else `supervised`. A setting has a list of choices, or a range that is searched on a log scale.
spaces:
  supervised:
    learning_rate: {low: 0.001, high: 0.04}
  feature-crf:
    learning_rate: {low: 0.01, high: 0.2}
  meta:
    inner_rate: {low: 0.001, high: 0.1}
    meta_rate: {low: 0.0005, high: 0.03}
    inner_steps: [1, 3, 5]
  reptile:
    inner_rate: {low: 0.0005, high: 0.03}
    reptile_step: {low: 0.03, high: 1}
    inner_steps: [1, 3, 5]
  joint:
    meta_rate: {low: 0.0005, high: 0.03}
