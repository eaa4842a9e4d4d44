variable "region" {
  type = string
}

variable "bucket" {
  description = "The bucket to create. Pods read all of it and write only under store/."
  type        = string
}

variable "cluster" {
  description = "The name of an existing EKS cluster that has an IAM OIDC provider."
  type        = string
}

variable "namespace" {
  description = "Where the service account cortiflow is."
  type        = string
  default     = "kubeflow"
}

variable "subnet_ids" {
  description = "Private subnets for the GPU nodes."
  type        = list(string)
}

variable "gpu_instance_types" {
  description = "Each must leave room for a pod with 4 CPUs and 16 GiB."
  type        = list(string)
  default     = ["g6.2xlarge"]
}

variable "most_gpu_nodes" {
  type    = number
  default = 8
}
