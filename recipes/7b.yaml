# accelerate launch recipes/train.py --config recipes/7b.yaml graph=DIR
# A 7B model, whose weights take 15 GB in bf16 on each GPU. For several GPUs, see recipes/accelerate/.
precision: bf16  # also for answers, as fp32 would take 30 GB; see docs/models.md
llm: {model: Qwen/Qwen2.5-7B-Instruct, gradient_checkpointing: true, choices: 6, max_tokens: 1024}
lora: {rank: 16, alpha: 32, dropout: 0.05}
evidence: {steps: 1500, episodes: 24}
pretrain: {epochs: 15, batch_size: 64}
tune: {examples: 16000, epochs: 1, batch_size: 32, learning_rate: 1.0e-4, validation: 300}
eval: {llm_questions: 1000, ranked: 500, draws: 5}
