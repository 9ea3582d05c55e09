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
module "main" {
  source = "terraform-aws-modules/rds-aurora/aws"
}
module "bastion" {
  source        = "terraform-aws-modules/ec2-instance/aws"
  instance_type = "t3.micro"
  user_data = jsonencode({
    cluster_auth_token = aws_elasticache_replication_group.a.auth_token
    cluster_endpoint   = module.main.cluster_endpoint
    ca_cert            = module.main.cluster_ca_certificate_identifier
  })
}
