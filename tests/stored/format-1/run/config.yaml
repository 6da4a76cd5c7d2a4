graph: /stored/social
relations:
also: []
start_from:
output_dir:
overwrite: false
seed: 0
holdout: auto
waive: []
precision: fp32
trackers: []
checkpoint_seconds: 60.0
text:
  model: /stored/text
  revision:
  steps: 0
  learning_rate: 2e-05
sampler:
  per_hop: 10
  per_relation: 5
  informativeness: agreement
  drop_sparse: false
encoder:
  hidden: 16
  rank: 4
  layers: 2
  dropout: 0.1
  weights_from: description
llm:
  model: /stored/llm
  revision:
  prompts:
  max_tokens: 512
  choices: 4
  neighbours: tokens
  gradient_checkpointing: false
lora:
  rank: 8
  alpha: 16.0
  dropout: 0.0
  targets:
  - all-linear
evidence:
  steps: 12
  epochs:
  batch_size: 32
  accumulation: 1
  learning_rate: 0.01
  warmup: 0.1
  episodes: 6
  edges: 60
pretrain:
  steps: 6
  epochs:
  batch_size: 8
  accumulation: 1
  learning_rate: 0.002
  warmup: 0.1
  reconstruction: 1.0
  contrast: 0.5
  description: 0.25
  temperature: 0.07
align:
  steps: 4
  epochs:
  batch_size: 64
  accumulation: 1
  learning_rate: 0.01
  warmup: 0.1
  method: regression
tune:
  steps: 6
  epochs:
  batch_size: 4
  accumulation: 1
  learning_rate: 0.0015
  warmup: 0.1
  examples:
  mix:
    classify: 5.0
    judge: 3.0
    infer: 2.0
  graph_dropout: 0.2
  renamed: 0.4
  validation: 8
adapt:
  steps: 0
  epochs:
  batch_size: 4
  accumulation: 1
  learning_rate: 0.0003
  warmup: 0.1
  thoughts: false
  teacher:
eval:
  questions: 90
  llm_questions: 12
  ranked: 9
  shots:
  - 1
  - 5
  draws: 2
