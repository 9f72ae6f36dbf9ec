# harness run-grid transductive
#
# Bjerva, Kann and Augenstein (2019) do not list their treebanks. These are as many, in as many
# languages: 41 with UPOS, 41 with DepRel and 4 with SemTag make the paper's 86 combinations.
name: transductive
description: "the self-training paper: DepRel in 41 languages and SemTag in 4, with controls"
baseline: mtl
seeds: [1, 2, 3]

corpora:
  - UD_Arabic-PUD
  - UD_Belarusian-HSE
  - UD_Bulgarian-BTB
  - UD_Chinese-GSD
  - UD_Coptic-Scriptorium
  - UD_Croatian-SET
  - UD_Czech-CLTT
  - UD_Danish-DDT
  - UD_Dutch-Alpino
  - UD_Dutch-LassySmall
  - UD_English-Atis
  - UD_English-EWT
  - UD_English-GUM
  - UD_English-LinES
  - UD_English-ParTUT
  - UD_Estonian-EDT
  - UD_Estonian-EWT
  - UD_Finnish-FTB
  - UD_Finnish-TDT
  - UD_French-ParTUT
  - UD_French-Sequoia
  - UD_Galician-TreeGal
  - UD_German-GSD
  - UD_German-PUD
  - UD_Gothic-PROIEL
  - UD_Greek-GDT
  - UD_Hebrew-HTB
  - UD_Hindi-PUD
  - UD_Hungarian-Szeged
  - UD_Indonesian-GSD
  - UD_Irish-IDT
  - UD_Italian-ParTUT
  - UD_Italian-PoSTWITA
  - UD_Japanese-GSD
  - {name: UD_Kazakh-KTB, resplit: true}  # it has 31 training sentences
  - UD_Korean-GSD
  - UD_Latin-Perseus
  - UD_Latvian-LVTB
  - UD_Lithuanian-ALKSNIS
  - UD_Lithuanian-HSE
  - UD_North_Sami-Giella
  - UD_Norwegian-NynorskLIA
  - UD_Old_Church_Slavonic-PROIEL
  - UD_Polish-PDB
  - UD_Portuguese-Bosque
  - UD_Russian-GSD
  - UD_Russian-Taiga
  - UD_Slovenian-SSJ
  - UD_Slovenian-SST
  - UD_Swedish-LinES
  - UD_Tamil-TTB
  - UD_Turkish-Atis
  - UD_Turkish-FrameNet
  - UD_Turkish-IMST
  - UD_Uyghur-UDT
  - UD_Vietnamese-VTB

grids:
  - tasks: [deprel]
    sizes: [100, 500, 1000, 10000]
    methods:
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

  # The PMB has no UPOS. A treebank supplies it, and there is no ceiling.
  - tasks: [semtag]
    sizes: [100, 500, 1000]
    methods:
      - single
      - mtl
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
    corpora:
      - {name: PMB-Dutch, auxiliary: UD_Dutch-LassySmall}
      - {name: PMB-English, auxiliary: UD_English-EWT}
      - {name: PMB-German, auxiliary: UD_German-GSD}
      - {name: PMB-Italian, auxiliary: UD_Italian-ParTUT}

  # The auxiliary taggers.
  - tasks: [upos]
    sizes: [all]
    methods: [single]

# The paper states one number of languages for all sizes, and stars p < 0.05 without naming a test.
published:
  - source: Bjerva et al. (2019), Table 1
    task: deprel
    languages: 41
    baseline: mtl
    rows:
      - size: 10000
        scores: {mtl: 86.39, aux-st-ceiling: +3.79*, aux-st: +1.97*, extra-aux: -0.30, extra-main: +0.19}
      - size: 1000
        scores: {mtl: 79.19, aux-st-ceiling: +7.42*, aux-st: +5.39*, extra-aux: +1.74*, extra-main: +7.01*}
      - size: 500
        scores: {mtl: 75.77, aux-st-ceiling: +8.69*, aux-st: +6.85*, extra-aux: +2.64*, extra-main: +10.17*}
      - size: 100
        scores: {mtl: 66.31, aux-st-ceiling: +11.32*, aux-st: +9.56*, extra-aux: +4.97*, extra-main: +18.15*}
  - source: Bjerva et al. (2019), Table 1
    task: semtag
    languages: 4
    baseline: mtl
    rows:
      - {size: 1000, scores: {mtl: 67.82, aux-st: +1.74*, extra-aux: +0.05, extra-main: +0.64}}
      - {size: 500, scores: {mtl: 63.32, aux-st: +4.60*, extra-aux: +0.83, extra-main: +2.31*}}
      - {size: 100, scores: {mtl: 50.44, aux-st: +13.03*, extra-aux: +4.93*, extra-main: +11.58*}}
