# accelerate launch --config_file recipes/accelerate/zero3.yaml recipes/train.py --config recipes/7b.yaml graph=DIR
compute_environment: LOCAL_MACHINE
distributed_type: DEEPSPEED
num_machines: 1
num_processes: 2      # one a GPU; tune.batch_size must be a multiple of it
mixed_precision: bf16 # "no" with precision=fp32; fp16 is refused
deepspeed_config:
  zero_stage: 3       # also shards the frozen LLM, during tuning
  zero3_init_flag: false
  offload_optimizer_device: none
  offload_param_device: none
