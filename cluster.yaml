# An autoscaling GPU cluster on AWS. From this directory: ray up cluster.yaml
# docs/clusters.md goes on from there to tables on your laptop.
cluster_name: harness
max_workers: 8
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: true  # `ray down` stops the head, and its disk keeps the results

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # its cores are for the driver and MLflow
    node_config:
      InstanceType: m6a.xlarge
      # Ubuntu 26.04, with Python 3.14 and NVIDIA's driver. One image gives every node the same Python.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-26.04/latest/ami-id
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, DeleteOnTermination: false}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16, GPU: 1}
    labels: {harness/node-type: gpu}  # CPU jobs never start a node with this label
    node_config: &spot
      InstanceType: g5.4xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 120}
  cpu:  # for the jobs that get no GPU
    min_workers: 0
    max_workers: 4
    resources: {CPU: 32}
    node_config:
      <<: *spot
      InstanceType: c7a.8xlarge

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
  # Workers get the head's own image: it may not look up the latest, which could differ anyway.
  # This comes first, because under `ray up --no-restart` the autoscaler already reads the file.
  - &pin_image >-
    [ ! -f ~/ray_bootstrap_config.yaml ] || { image=$(ec2metadata --ami-id) &&
    sed -i "s|resolve:ssm:[a-z0-9/._-]*/ami-id|$image|g" ~/ray_bootstrap_config.yaml; }
  - >-
    dpkg -s python3-venv python3-dev g++ >/dev/null || (sudo apt-get update &&
    sudo apt-get -o DPkg::Lock::Timeout=600 install -y python3-venv python3-dev g++)
  - sh ~/harness-cluster/clusters/install.sh

head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - *pin_image  # `ray up --restart-only` replaces the config, and skips the setup commands
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
