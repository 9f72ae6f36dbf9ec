# harness tune tuning/studies/hier-bilstm.yaml
name: tune-hier-bilstm
corpora: [UD_Greek-GDT, UD_Irish-IDT, UD_Tamil-TTB, UD_Uyghur-UDT]
tasks: [deprel]
methods: [mtl, aux-st]
sizes: [100]
seeds: [1]
