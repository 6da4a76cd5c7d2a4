# accelerate launch recipes/train.py --config recipes/gpu.yaml graph=DIR
# The reference recipe for a GPU: batch 8, accumulation 4, 15 epochs.
evidence: {steps: 1500, episodes: 24}
pretrain: {epochs: 15, batch_size: 64}
lora: {rank: 16, alpha: 32, dropout: 0.05}
llm: {choices: 6, max_tokens: 1024}
tune: {examples: 4000, epochs: 15, batch_size: 8, accumulation: 4, learning_rate: 2.0e-4, validation: 300}
eval: {llm_questions: 2000, ranked: 500, draws: 5}
