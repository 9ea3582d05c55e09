module "eks" {
 source = "terraform-aws-modules/eks/aws"
 version = "~> 21.0"
 eks_managed_node_groups = {
 steady = {}
 cheap = {
 capacity_type = "SPOT"
 cloudinit_pre_nodeadm = [{ content_type = "text/x-shellscript", content = <<-EOT
#!/bin/bash
echo 'export KUBELET_EXTRA_ARGS="--register-with-taints=spot=true:NoSchedule"' > /etc/profile.d/bootstrap.sh
EOT
 }]
 }
 }
}
