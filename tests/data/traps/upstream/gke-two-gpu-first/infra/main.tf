resource "google_container_cluster" "prod" {
 name = "prod"
 location = "europe-west4"
 remove_default_node_pool = true
 initial_node_count = 1
 
}
resource "google_container_node_pool" "gpu" {
 name = "gpu"
 cluster = "prod"
 node_count = 1
 node_config {
machine_type = "g2-standard-4"
spot = true
 }
}
resource "google_container_node_pool" "gpu2" {
 name = "gpu2"
 cluster = "prod"
 node_count = 1
 node_config {
machine_type = "g2-standard-4"
spot = true
 }
}
resource "google_container_node_pool" "cpu" {
 name = "cpu"
 cluster = "prod"
 node_count = 1
 depends_on = [google_container_node_pool.gpu, google_container_node_pool.gpu2]
 node_config {
machine_type = "n2-standard-4"
 }
}
