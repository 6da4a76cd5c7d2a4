# On each machine, with its own rank, and with output_dir on a disk that all of them see:
# accelerate launch --config_file recipes/accelerate/multi_node.yaml --machine_rank 0 --main_process_ip ADDRESS \
#   recipes/train.py --config recipes/7b.yaml graph=DIR output_dir=DIR
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 8      # GPUs in all; tune.batch_size must be a multiple of it
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no" # the `precision` setting decides
