resource "google_container_cluster" "prod" {
 name = "prod"
 location = "europe-west4"
 remove_default_node_pool = true
 initial_node_count = 1
 cluster_autoscaling {
 enabled = false
 default_compute_class_enabled = false
}
}
resource "google_container_node_pool" "general" {
 name = "general"
 cluster = "prod"
 node_count = 1
 node_config {
machine_type = "n2-standard-4"
 }
}
