resource "aws_eks_node_group" "steady" {
  instance_types = ["m6i.xlarge"]
}
resource "aws_eks_node_group" "cheap" {
  capacity_type = "SPOT"
  taint {
    key    = "spot"
    effect = "NO_SCHEDULE"
  }
}
resource "aws_eks_cluster" "prod" {
  name = "prod"
  kube_api_server_config {
    event_ttl = "30m"
  }
  remote_network_config {
    remote_node_networks {
      cidrs = ["10.0.0.0/16"]
    }
  }
}
