# A lab's own machines, over SSH. Fill in the addresses, the user and the key, and then, from the
# checkout's top directory: ray up clusters/lab.yaml
# Each machine needs rsync, a C++ compiler, and the same python3.14 down to its patch level, with its
# headers and venv.
cluster_name: harness-lab
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2, 192.0.2.3]

auth:
  ssh_user: me
  # Ray copies this key to the head and leaves it there, so make one for the purpose.
  ssh_private_key: ~/.ssh/harness-lab

# Only what the install needs: Ray hashes every file of a mount, even those that rsync excludes.
file_mounts:
  ~/harness-cluster/harness: harness
  ~/harness-cluster/tasks: tasks
  ~/harness-cluster/tuning: tuning
  ~/harness-cluster/pyproject.toml: pyproject.toml
  ~/harness-cluster/constraints.txt: constraints.txt
  ~/harness-cluster/README.md: README.md
  ~/harness-cluster/.python-version: .python-version
  ~/harness-cluster/install.sh: install.sh
  ~/harness-cluster/clusters/install.sh: clusters/install.sh
rsync_exclude: ["**/.git", "**/.git/**", __pycache__]
rsync_filter: [.gitignore]

setup_commands:
  - sh ~/harness-cluster/clusters/install.sh

head_start_ray_commands:
  - ray stop
  # The newer autoscaler would leave one of the listed workers out.
  - >-
    RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
