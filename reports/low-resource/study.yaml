extends: low-resource
name: low-resource
comparisons:
  - [joint, single]
  - [reptile, single]
  - [maml, single]
  - [maml (same script), single]
  - [maml, reptile]
  - [maml, joint]
  - [maml (same script), maml]

# Copies in columns. Most of the Hindi training tags are mapped from XPOS, and are never scored.
catalogue:
  - name: UD_Hindi-HDTB
    columns: {upos: 2}
    train:
      - ../data/other/Hindi-HDTB/hi_hdtb-train-part.derived-upos.tsv.xz
      - ../data/other/Hindi-HDTB/hi_hdtb-train-sample.upos.tsv.xz
  - {name: UD_German-HDT, path: ../data/other/German-HDT, columns: {upos: 2}}
