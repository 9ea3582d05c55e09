resource "google_container_cluster" "c" {
 name = "prod"
 remove_default_node_pool = true
 initial_node_count = 1
}
resource "google_container_node_pool" "accel" {
 name = "accel"
 cluster = "prod"
 node_count = 1
 node_config {
machine_type = "g2-standard-8"
 }
}
resource "google_container_node_pool" "steady" {
 name = "steady"
 cluster = "prod"
 node_count = 1
 depends_on = [google_container_node_pool.accel]
 node_config {

 }
}
