# The shipped study with fewer repeats. Languages are the unit of the test, so UD has one seed,
# except at 10,000 sentences, which few corpora fill. The controls run at 100 sentences only.
extends: transductive
name: transductive

comparisons:
  # Table 1, and the other methods.
  - [aux-st-ceiling, mtl]
  - [aux-st, mtl]
  - [extra-aux, mtl]
  - [extra-main, mtl]
  - [single, mtl]
  - [freqbin, mtl]
  - [mtl-vectors, mtl]
  - [mtl-full-aux, mtl]
  # Research questions 2 and 3.
  - [aux-st, extra-aux]
  - [aux-st, extra-main]
  # Each of these pairs differs only in whether the test text is read.
  - [aux-st-matched, mtl]
  - [aux-st-full, mtl-full-aux]
  - [aux-st-freqbin, freqbin]
  - [mtl-test-vectors, mtl-vectors]
  # Two uses of the same UPOS labels.
  - [aux-st, mtl-full-aux]

grids:
  - tasks: [deprel]
    sizes: [100]
    seeds: [1]
    methods: &every_method
      - single
      - mtl
      - aux-st-ceiling
      - aux-st
      - extra-aux
      - extra-main
      - freqbin
      - aux-st-freqbin
      - mtl-vectors
      - mtl-test-vectors
      - aux-st-matched
      - mtl-full-aux
      - aux-st-full
  - tasks: [deprel]
    sizes: [500, 1000]
    seeds: [1]
    methods: &the_papers_methods [mtl, aux-st-ceiling, aux-st, extra-aux, extra-main]
  - {tasks: [deprel], sizes: [10000], methods: *the_papers_methods}
  - tasks: [semtag]
    sizes: [100]
    methods: *every_method
    corpora: &meaning_bank
      - {name: PMB-Dutch, auxiliary: UD_Dutch-LassySmall}
      - {name: PMB-English, auxiliary: UD_English-EWT}
      - {name: PMB-German, auxiliary: UD_German-GSD}
      - {name: PMB-Italian, auxiliary: UD_Italian-ParTUT}
  - {tasks: [semtag], sizes: [500, 1000], methods: *the_papers_methods, corpora: *meaning_bank}
  - {tasks: [upos], sizes: [all], methods: [single], seeds: [1]}
