# accelerate launch --config_file recipes/accelerate/multi_gpu.yaml recipes/train.py --config recipes/gpu.yaml graph=DIR
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2      # one a GPU; tune.batch_size must be a multiple of it
mixed_precision: "no" # the `precision` setting decides
