module "gke" {
  source                   = "terraform-google-modules/kubernetes-engine/google"
  remove_default_node_pool = true
  node_pools = [
    { name = "steady" },
    { name = "accel", machine_type = "g2-standard-8" },
  ]
}
