#!/bin/bash
# With harness on the PATH of every node: sbatch clusters/slurm.sh STUDY --data DIR
# --exclusive gives all the cores of a node, and --mem=0 all its memory.
#SBATCH --job-name=harness --nodes=4 --ntasks-per-node=1 --exclusive --mem=0 --time=12:00:00
set -eu
RAY_AUTH_TOKEN=$(openssl rand -hex 32)
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

# This node is the head. Its name can resolve to 127.0.1.1, so ask the last node for its address.
last_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | tail -n 1)
head=$(srun --nodes=1 --ntasks=1 --nodelist="$last_node" printenv SLURM_LAUNCH_NODE_IPADDR)

# Not `ray symmetric-run`, which exits with 0 if Ray fails to start.
ray start --head --node-ip-address="$head" --port=6379 --include-dashboard=false
trap 'kill $(jobs -p) 2>/dev/null || true; ray stop' EXIT

worker_count=$((SLURM_JOB_NUM_NODES - 1))
if ((worker_count)); then
    # The step ends if Ray fails to start on a node, and not if it dies later: its jobs are retried.
    srun --nodes=$worker_count --ntasks=$worker_count --exclude="$SLURMD_NODENAME" \
        --kill-on-bad-exit sh -c "ray start --address=$head:6379 && exec sleep infinity" &
fi
harness run-grid --address auto "$@" &
wait -n  # the status of the study, or of the workers' step if that ends first
