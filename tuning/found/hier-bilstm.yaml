# From tuning/studies/hier-bilstm.yaml. To apply it: harness run-grid STUDY --tuned hier-bilstm
format: 1
searches:
- cells: {task: deprel, model: hier-bilstm, method: mtl, size: 100}
  settings: {learning_rate: 0.00647}
  dev_score: 70.67
  default_dev_score: 70.41
  trials: 12
  test_sets: {UD_Tamil-TTB: e9b197e56ffe637ec262, UD_Uyghur-UDT: 409bb460e5923a55b72f, UD_Irish-IDT: 7795aaa0ef0af80dca8b,
    UD_Greek-GDT: b583f45b0db35de1ed76}
- cells: {task: deprel, model: hier-bilstm, method: aux-st, size: 100}
  settings: {learning_rate: 0.00973}
  dev_score: 75.4
  default_dev_score: 75.27
  trials: 12
  test_sets: {UD_Tamil-TTB: e9b197e56ffe637ec262, UD_Uyghur-UDT: 409bb460e5923a55b72f, UD_Irish-IDT: 7795aaa0ef0af80dca8b,
    UD_Greek-GDT: b583f45b0db35de1ed76}
