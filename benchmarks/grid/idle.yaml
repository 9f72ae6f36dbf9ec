# 200 jobs per seed, which transfer and store as much data as real ones, and take no time.
corpora:
  - UD_Estonian-EDT
  - UD_Greek-GDT
  - UD_Hungarian-Szeged
  - UD_Irish-IDT
  - UD_Lithuanian-ALKSNIS
  - UD_North_Sami-Giella
  - UD_Turkish-IMST
  - UD_Uyghur-UDT
tasks: [deprel]
methods: [./idle.py:Idle]
sizes: [100, 125, 150, 175, 200, 225, 250, 275, 300, 325, 350, 375, 400,
        425, 450, 475, 500, 525, 550, 575, 600, 625, 650, 675, 700]
seeds: [1]
