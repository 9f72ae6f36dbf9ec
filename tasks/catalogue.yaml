# The corpora that a study can name. Treebanks of one language are averaged before languages are.

languages:
  Arabic: {code: ar, family: Afro-Asiatic/Semitic, script: Arabic}
  Belarusian: {code: be, family: Indo-European/Slavic, script: Cyrillic}
  Bhojpuri: {code: bho, family: Indo-European/Indic, script: Devanagari}
  Bulgarian: {code: bg, family: Indo-European/Slavic, script: Cyrillic}
  Chinese: {code: zh, family: Sino-Tibetan/Sinitic, script: Han}
  Coptic: {code: cop, family: Afro-Asiatic/Egyptian, script: Coptic}
  Croatian: {code: hr, family: Indo-European/Slavic, script: Latin}
  Czech: {code: cs, family: Indo-European/Slavic, script: Latin}
  Danish: {code: da, family: Indo-European/Germanic, script: Latin}
  Dutch: {code: nl, family: Indo-European/Germanic, script: Latin}
  English: {code: en, family: Indo-European/Germanic, script: Latin}
  Estonian: {code: et, family: Uralic/Finnic, script: Latin}
  Finnish: {code: fi, family: Uralic/Finnic, script: Latin}
  French: {code: fr, family: Indo-European/Romance, script: Latin}
  Galician: {code: gl, family: Indo-European/Romance, script: Latin}
  German: {code: de, family: Indo-European/Germanic, script: Latin}
  Gothic: {code: got, family: Indo-European/Germanic, script: Latin}
  Greek: {code: el, family: Indo-European/Greek, script: Greek}
  Hebrew: {code: he, family: Afro-Asiatic/Semitic, script: Hebrew}
  Hindi: {code: hi, family: Indo-European/Indic, script: Devanagari}
  Hungarian: {code: hu, family: Uralic/Ugric, script: Latin}
  Indonesian: {code: id, family: Austronesian/Malayo-Sumbawan, script: Latin}
  Irish: {code: ga, family: Indo-European/Celtic, script: Latin}
  Italian: {code: it, family: Indo-European/Romance, script: Latin}
  Japanese: {code: ja, family: Japonic/Japanese, script: Japanese}
  Kazakh: {code: kk, family: Turkic/Northwestern, script: Cyrillic}
  Korean: {code: ko, family: Koreanic/Korean, script: Hangul}
  Latin: {code: la, family: Indo-European/Italic, script: Latin}
  Latvian: {code: lv, family: Indo-European/Baltic, script: Latin}
  Lithuanian: {code: lt, family: Indo-European/Baltic, script: Latin}
  Magahi: {code: mag, family: Indo-European/Indic, script: Devanagari}
  Marathi: {code: mr, family: Indo-European/Indic, script: Devanagari}
  North Sami: {code: sme, family: Uralic/Sami, script: Latin}
  Norwegian: {code: no, family: Indo-European/Germanic, script: Latin}
  Old Church Slavonic: {code: cu, family: Indo-European/Slavic, script: Cyrillic}
  Polish: {code: pl, family: Indo-European/Slavic, script: Latin}
  Portuguese: {code: pt, family: Indo-European/Romance, script: Latin}
  Russian: {code: ru, family: Indo-European/Slavic, script: Cyrillic}
  Sanskrit: {code: sa, family: Indo-European/Indic, script: Devanagari}
  Slovenian: {code: sl, family: Indo-European/Slavic, script: Latin}
  Swedish: {code: sv, family: Indo-European/Germanic, script: Latin}
  Tamil: {code: ta, family: Dravidian/Southern, script: Tamil}
  Turkish: {code: tr, family: Turkic/Southwestern, script: Latin}
  Uyghur: {code: ug, family: Turkic/Southeastern, script: Arabic}
  Vietnamese: {code: vi, family: Austro-Asiatic/Viet-Muong, script: Latin}

corpora:
  # Embedded: written for this project by a language model, and model-labelled.
  sample-dutch: {language: Dutch, embedded: sample/dutch.conllu}
  sample-english: {language: English, embedded: sample/english.conllu}
  sample-hindi: {language: Hindi, embedded: sample/hindi.conllu}
  sample-marathi: {language: Marathi, embedded: sample/marathi.conllu}

  # The Parallel Meaning Bank (https://pmb.let.rug.nl): the gold documents of one release.
  PMB-Dutch: {language: Dutch, release: 4.0.0, licence: ODC-BY 1.0 for the annotation}
  PMB-English: {language: English, release: 4.0.0, licence: ODC-BY 1.0 for the annotation}
  PMB-German: {language: German, release: 4.0.0, licence: ODC-BY 1.0 for the annotation}
  PMB-Italian: {language: Italian, release: 4.0.0, licence: ODC-BY 1.0 for the annotation}

  # Universal Dependencies (https://universaldependencies.org). A release is a git tag or commit.
  UD_Arabic-PUD: {language: Arabic, release: r2.16, licence: CC BY-SA 3.0}
  UD_Belarusian-HSE: {language: Belarusian, release: r2.6, licence: CC BY-SA 4.0}
  UD_Bhojpuri-BHTB: {language: Bhojpuri, release: r2.16, licence: CC BY-SA 4.0}
  UD_Bulgarian-BTB: {language: Bulgarian, release: r2.17, licence: CC BY-NC-SA 3.0}
  UD_Chinese-GSD: {language: Chinese, release: r2.16, licence: CC BY-SA 4.0}
  UD_Coptic-Scriptorium: {language: Coptic, release: r2.16, licence: CC BY 4.0}
  UD_Croatian-SET: {language: Croatian, release: r2.18, licence: CC BY-SA 4.0}
  UD_Czech-CLTT: {language: Czech, release: r2.17, licence: CC BY-SA 4.0}
  UD_Danish-DDT: {language: Danish, release: r2.17, licence: CC BY-SA 4.0}
  UD_Dutch-Alpino: {language: Dutch, release: r2.16, licence: CC BY-SA 4.0}
  UD_Dutch-LassySmall: {language: Dutch, release: r2.16, licence: CC BY-SA 4.0}
  UD_English-Atis: {language: English, release: r2.17, licence: CC BY-SA 4.0}
  UD_English-EWT: {language: English, release: r2.16, licence: CC BY-SA 4.0}
  UD_English-GUM: {language: English, release: r2.16, licence: CC BY-NC-SA 4.0}
  UD_English-LinES: {language: English, release: r2.17, licence: CC BY-NC-SA 4.0}
  UD_English-ParTUT: {language: English, release: r2.16, licence: CC BY-NC-SA 4.0}
  UD_Estonian-EDT: {language: Estonian, release: r2.0-test, licence: CC BY-NC-SA 4.0}
  UD_Estonian-EWT: {language: Estonian, release: r2.10, licence: CC BY-NC-SA 4.0}
  UD_Finnish-FTB: {language: Finnish, release: r2.18, licence: CC BY 4.0}
  UD_Finnish-TDT: {language: Finnish, release: r2.16, licence: CC BY-SA 4.0}
  UD_French-ParTUT: {language: French, release: r2.18, licence: CC BY-NC-SA 4.0}
  UD_French-Sequoia: {language: French, release: r2.16, licence: LGPL-LR}
  UD_Galician-TreeGal: {language: Galician, release: r2.16, licence: LGPL-LR}
  UD_German-GSD: {language: German, release: r2.16, licence: CC BY-SA 4.0}
  UD_German-HDT:
    language: German
    release: r2.6
    licence: CC BY-SA 4.0 for the annotation; the text is for academic use only
  UD_German-PUD: {language: German, release: r2.17, licence: CC BY-SA 3.0}
  UD_Gothic-PROIEL: {language: Gothic, release: r2.16, licence: CC BY-NC-SA 3.0}
  UD_Greek-GDT: {language: Greek, release: r2.17, licence: CC BY-NC-SA 3.0}
  UD_Hebrew-HTB: {language: Hebrew, release: r2.17, licence: CC BY-NC-SA 4.0}
  UD_Hindi-HDTB: {language: Hindi, release: r2.6, licence: CC BY-NC-SA 4.0}
  UD_Hindi-PUD: {language: Hindi, release: r2.17, licence: CC BY-SA 3.0}
  UD_Hungarian-Szeged: {language: Hungarian, release: r2.18, licence: CC BY-NC-SA 3.0}
  UD_Indonesian-GSD: {language: Indonesian, release: r2.1, licence: CC BY-NC-SA 3.0 US}
  UD_Irish-IDT: {language: Irish, release: r2.6, licence: CC BY-SA 3.0}
  UD_Italian-ParTUT: {language: Italian, release: r2.17, licence: CC BY-NC-SA 4.0}
  UD_Italian-PoSTWITA: {language: Italian, release: r2.1, licence: CC BY-NC-SA 4.0}
  UD_Japanese-GSD: {language: Japanese, release: r2.18, licence: CC BY-SA 4.0}
  UD_Kazakh-KTB: {language: Kazakh, release: r2.16, licence: CC BY-SA 4.0}
  UD_Korean-GSD: {language: Korean, release: r2.10, licence: CC BY-SA 4.0}
  UD_Latin-Perseus: {language: Latin, release: r2.18, licence: CC BY-NC-SA 2.5}
  UD_Latvian-LVTB: {language: Latvian, release: r2.0-test, licence: CC BY-NC-SA 4.0}
  UD_Lithuanian-ALKSNIS: {language: Lithuanian, release: r2.4, licence: CC BY-SA 4.0}
  UD_Lithuanian-HSE: {language: Lithuanian, release: r2.18, licence: CC BY-SA 4.0}
  UD_Magahi-MGTB:
    language: Magahi
    release: cef7ae6e7e04a2d0c9cd38bf4f05dedc4b0e2089
    licence: CC BY-SA 4.0
  UD_Marathi-UFAL: {language: Marathi, release: r2.18, licence: CC BY-SA 4.0}
  UD_North_Sami-Giella: {language: North Sami, release: r2.17, licence: CC BY-SA 4.0}
  UD_Norwegian-NynorskLIA: {language: Norwegian, release: r2.11, licence: CC BY-SA 4.0}
  UD_Old_Church_Slavonic-PROIEL:
    language: Old Church Slavonic
    release: r2.11
    licence: CC BY-NC-SA 3.0
  UD_Polish-PDB: {language: Polish, release: r2.18, licence: CC BY-NC-SA 4.0}
  UD_Portuguese-Bosque: {language: Portuguese, release: r2.16, licence: CC BY-SA 4.0}
  UD_Russian-GSD: {language: Russian, release: r2.16, licence: CC BY-SA 4.0}
  UD_Russian-Taiga: {language: Russian, release: r2.7, licence: CC BY-SA 4.0}
  UD_Sanskrit-UFAL: {language: Sanskrit, release: r2.17, licence: CC BY-SA 4.0}
  UD_Slovenian-SSJ: {language: Slovenian, release: r2.18, licence: CC BY-SA 4.0}
  UD_Slovenian-SST: {language: Slovenian, release: r2.13, licence: CC BY-NC-SA 4.0}
  UD_Swedish-LinES: {language: Swedish, release: r2.4, licence: CC BY-NC-SA 4.0}
  UD_Tamil-TTB: {language: Tamil, release: r2.17, licence: CC BY-NC-SA 3.0}
  UD_Turkish-Atis: {language: Turkish, release: r2.16, licence: CC BY-SA 4.0}
  UD_Turkish-FrameNet: {language: Turkish, release: r2.17, licence: CC BY-SA 4.0}
  UD_Turkish-IMST: {language: Turkish, release: r2.16, licence: CC BY-NC-SA 4.0}
  UD_Uyghur-UDT: {language: Uyghur, release: r2.18, licence: CC BY-SA 4.0}
  UD_Vietnamese-VTB: {language: Vietnamese, release: r2.17, licence: CC BY-SA 4.0}
