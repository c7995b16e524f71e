# A Ray cluster for Aspectune on AWS: a CPU head, and spot GPU workers that come and go with the sweep.
# Fill in both ImageIds, then follow docs/cluster.md. This file passes Ray's schema; it has not been run on AWS.
cluster_name: aspectune
auth_mode: token  # `ray up` copies your token to every node, and Ray answers nobody without it
max_workers: 8
upscaling_speed: 8.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  cache_stopped_nodes: true  # `ray down` stops the head and keeps its disk, with the sweeps and MLflow's store
  # No security group is named, so Ray makes one that admits SSH and the cluster's own nodes, and nothing else.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it drives the sweep and serves MLflow, and runs no trial
    node_config:
      InstanceType: m6i.xlarge
      ImageId: ami-FILL-IN  # your region's Deep Learning Base GPU AMI (Ubuntu 24.04)
      # For S3 storage, switch on this profile and the workers'. Ray's default role for the head may not pass
      # a role on (iam:PassRole), so with the workers' profile alone no worker ever starts.
      # IamInstanceProfile: {Name: aspectune-head}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3}}
  gpu_worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}  # a sweep reads this to know what the cluster can grow to
    node_config:
      InstanceType: g5.xlarge
      ImageId: ami-FILL-IN  # the same
      # IamInstanceProfile: {Name: aspectune-worker}
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3}}

# Run `ray up` from the root of the clone: every node installs this very code. Nothing else in the clone is sent.
file_mounts:
  ~/aspectune-source/aspectune: aspectune
  ~/aspectune-source/pyproject.toml: pyproject.toml
  ~/aspectune-source/constraints.txt: constraints.txt
  ~/aspectune-source/README.md: README.md
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update && sudo apt-get -o DPkg::Lock::Timeout=600 install --yes python3-venv
  - test -d ~/venv || python3 -m venv ~/venv
  - ~/venv/bin/pip install --constraint ~/aspectune-source/constraints.txt ~/aspectune-source boto3
  - grep -q '/venv/bin' ~/.bashrc || sed -i '1i export PATH="$HOME/venv/bin:$PATH"' ~/.bashrc
  - grep -q MLFLOW_TRACKING_URI ~/.bashrc || sed -i '1i export MLFLOW_TRACKING_URI=http://127.0.0.1:5000' ~/.bashrc

# The dashboard and MLflow listen on the head's loopback. Only the driver talks to MLflow; you reach both over SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
  - >-
    mkdir -p ~/mlflow && (curl --silent --fail http://127.0.0.1:5000/health ||
    MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI= MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
    setsid --fork mlflow server --host 127.0.0.1 --port 5000 --workers 1
    --backend-store-uri sqlite:///$HOME/mlflow/mlflow.db --artifacts-destination $HOME/mlflow/artifacts
    </dev/null >>~/mlflow/server.log 2>&1)

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
