data "aws_iam_policy_document" "ec2" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "gpu_nodes" {
  name               = "${var.cluster}-cortiflow-gpu"
  assume_role_policy = data.aws_iam_policy_document.ec2.json
}

resource "aws_iam_role_policy_attachment" "gpu_nodes" {
  for_each   = toset(["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly"])
  role       = aws_iam_role.gpu_nodes.name
  policy_arn = "arn:${data.aws_partition.current.partition}:iam::aws:policy/${each.key}"
}

resource "aws_eks_node_group" "gpu" {
  cluster_name    = var.cluster
  node_group_name = "cortiflow-gpu"
  node_role_arn   = aws_iam_role.gpu_nodes.arn
  subnet_ids      = var.subnet_ids
  ami_type        = "AL2023_x86_64_NVIDIA"
  instance_types  = var.gpu_instance_types
  disk_size       = 100
  labels          = { "cortiflow/pool" = "gpu" }
  depends_on      = [aws_iam_role_policy_attachment.gpu_nodes]

  taint {
    key    = "nvidia.com/gpu"
    value  = "present"
    effect = "NO_SCHEDULE"
  }

  scaling_config {
    min_size     = 0
    desired_size = 0
    max_size     = var.most_gpu_nodes
  }

  lifecycle {
    ignore_changes = [scaling_config[0].desired_size] # The autoscaler owns it.
  }
}

# With no node running, the Cluster Autoscaler learns from these tags what one would offer.
resource "aws_autoscaling_group_tag" "from_zero" {
  for_each = {
    "label/cortiflow/pool"     = "gpu"
    "taint/nvidia.com/gpu"     = "present:NoSchedule"
    "resources/nvidia.com/gpu" = "1"
  }
  autoscaling_group_name = aws_eks_node_group.gpu.resources[0].autoscaling_groups[0].name

  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/${each.key}"
    value               = each.value
    propagate_at_launch = false
  }
}
