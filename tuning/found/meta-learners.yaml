# From tuning/studies/meta-learners.yaml.
format: 1
searches:
- cells:
    task: upos
    model: residual-crf
    method: joint
    size: 5
    ways: 2
    corpus: [UD_Marathi-UFAL, UD_Sanskrit-UFAL]
  settings: {meta_rate: 0.0245}
  dev_score: 61.78
  default_dev_score: 57.63
  trials: 10
  source_languages: [Belarusian, Bulgarian, Lithuanian, Polish, Russian, Slovenian]
- cells:
    task: upos
    model: residual-crf
    method: reptile
    size: 5
    ways: 2
    corpus: [UD_Marathi-UFAL, UD_Sanskrit-UFAL]
  settings: {inner_rate: 0.0163, reptile_step: 0.786, inner_steps: 3}
  dev_score: 56.78
  default_dev_score: 50.5
  trials: 10
  source_languages: [Belarusian, Bulgarian, Lithuanian, Polish, Russian, Slovenian]
- cells:
    task: upos
    model: residual-crf
    method: maml
    size: 5
    ways: 2
    corpus: [UD_Marathi-UFAL, UD_Sanskrit-UFAL]
  settings: {inner_rate: 0.0279, meta_rate: 0.0105, inner_steps: 5}
  dev_score: 61.09
  default_dev_score: 59.66
  trials: 10
  source_languages: [Belarusian, Bulgarian, Lithuanian, Polish, Russian, Slovenian]
