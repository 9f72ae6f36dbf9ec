# harness run-grid
name: quick
description: a demonstration on the embedded sample, offline, in under a minute
corpora: [sample-english, sample-dutch, sample-hindi, sample-marathi]
tasks: [deprel]
methods: [mtl, aux-st-ceiling, aux-st, extra-aux, extra-main]
baseline: mtl
sizes: [20]
seeds: [1, 2]
