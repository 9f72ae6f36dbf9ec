# Whether stacks change the scores. Run it twice, the second time with --stack-size 8 and another --out.
name: stacks
corpora:
  - UD_Hungarian-Szeged
  - UD_Turkish-IMST
  - UD_Vietnamese-VTB
  - UD_Tamil-TTB
  - UD_Greek-GDT
  - UD_Irish-IDT
  - UD_Uyghur-UDT
  - UD_Gothic-PROIEL
tasks: [deprel]
methods: [mtl]
sizes: [100]
seeds: [1, 2, 3]
