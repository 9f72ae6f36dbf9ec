# A slice of `transductive` with all its job types: about ten minutes for one worker.
corpora: [UD_Hungarian-Szeged, UD_Tamil-TTB, UD_Turkish-IMST]
tasks: [deprel]
methods: [single, mtl, aux-st-ceiling, aux-st, extra-aux, extra-main, freqbin, aux-st-freqbin,
          mtl-vectors, mtl-test-vectors, aux-st-matched, mtl-full-aux, aux-st-full]
baseline: mtl
sizes: [100, 500]
seeds: [1, 2]
