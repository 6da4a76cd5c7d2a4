# accelerate launch recipes/train.py --config recipes/default.yaml
# Every setting at its default, which suits a few CPU cores. Keep only the lines that you change.

graph: wordnet            # a graph folder, or the bundled graph
relations: null           # a relation table other than the graph's own
also: []                  # further graphs to train on: folders, or {graph: DIR, relations: FILE, without: [NAME]}
start_from: null          # a run whose weights and held-out relations to start from
output_dir: null          # by default the first free of runs/GRAPH, runs/GRAPH-2, ...
overwrite: false          # replace a finished run, once the new one is finished
seed: 0
holdout: auto             # auto (split.yaml, or a draw), none, NAME,NAME or {valid: [NAME], test: [NAME]}
waive: []                 # blocking findings to accept, by name, such as twin:capital
precision: auto           # bf16 where the hardware has it, but the LLM answers in fp32; or bf16 or fp32 throughout
trackers: []              # Accelerate's: tensorboard, wandb, mlflow, ...
checkpoint_seconds: 60
train_edges: 500000       # a larger graph is trained on a closely knit patch of this size; null for all of it

# Your own classes, each as module:Class. docs/extending.md explains them, and `encoder.module`.
tasks: []
predictors: []

# Links to the classic methods. docs/classic.md explains them, and the sections `nfa` and `xgcn`.
columns: none             # own: feature columns join the text; aggregated: with their aggregates over neighbours
embeddings: []            # xGCN's, as `features` of nodes without text, and as `candidates` in ranking
compress: null            # a node type: train on the skeleton of the graph for those targets

text:
  model: sentence-transformers/all-MiniLM-L6-v2
  revision: null
  prefix: null            # put before every text, such as "query: " for e5; by default the model's saved prompt
  steps: 0                # above 0, the text encoder is trained first
  learning_rate: 2.0e-5

sampler:
  per_hop: 10             # neighbours of a node; this cap wins over any quota
  per_relation: 5         # a table entry's `fanout` overrides it
  informativeness: agreement  # or mutual_information, or degree
  drop_sparse: false      # skip a relation under which a node has one neighbour
  distant: 0              # nodes from each of hops 2 and 3, chosen by ScaleGNN's contribution score

encoder:
  hidden: 128
  rank: 32                # of the generated transform
  layers: 2               # and hops; at most 3
  dropout: 0.1
  weights_from: description   # or lookup, a control
  module: null            # a graph encoder of your own

llm:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  revision: null
  prompts: null           # a folder of templates that replace the shipped ones
  max_tokens: 512         # of a prompt with its answer
  choices: 4              # candidates in a training prompt, and in one that had to be cut
  neighbours: tokens      # or text, a control
  gradient_checkpointing: false

lora:
  rank: 8
  alpha: 16
  dropout: 0.0
  targets: [all-linear]

# Each stage below also takes `accumulation: 1`, `warmup: 0.1` and `epochs`, which replaces `steps`.
evidence:                 # stage 1: the heads
  steps: 500
  batch_size: 128
  learning_rate: 1.0e-2
  episodes: 12            # practice rounds on each graph
  edges: 700              # asked in each

pretrain:                 # stage 1: the graph encoder
  steps: 200
  batch_size: 48
  learning_rate: 2.0e-3
  reconstruction: 1.0     # the weights of its three losses
  contrast: 0.5
  description: 0.25
  temperature: 0.07

align:                    # stage 2
  method: regression      # or matching, which runs the LLM: lower its steps and batch size
  steps: 100
  batch_size: 64
  learning_rate: 1.0e-2

tune:                     # stage 3
  steps: 60
  batch_size: 6           # over all processes together
  learning_rate: 1.5e-3
  examples: null          # in the instruction set; by default as many as the steps use
  mix: {classify: 5, judge: 3, infer: 2}
  graph_dropout: 0.2      # the share of prompts with no graph
  renamed: 0.4            # the share whose candidates get random names
  validation: 50          # questions a task that calibrate the LLM

adapt:                    # few-shot tuning of the adapter, in `higpt adapt` and on the few_shot line
  steps: 0                # at 0, examples only join the context
  batch_size: 4
  learning_rate: 3.0e-4
  thoughts: false         # Mixture-of-Thought
  teacher: null           # a causal LM that writes the reasoning; by default it is written from the graph

eval:
  questions: 2000         # a task, for the graph heads
  llm_questions: 200      # for classification and zero-shot inference; the other tasks get fewer
  ranked: 100             # edges, each asked from both ends
  shots: [1, 5]
  draws: 3
