module "gke" {
  source                   = "terraform-google-modules/kubernetes-engine/google"
  version = "~> 20.0"
  remove_default_node_pool = true
  node_pools               = [{ name = "steady" }]
}
resource "google_container_node_pool" "accel" {
  cluster = module.gke.name
  node_config {
    machine_type = "g2-standard-8"
  }
}
