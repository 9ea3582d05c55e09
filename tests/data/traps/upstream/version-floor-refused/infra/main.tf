resource "google_container_cluster" "prod" {
 name = "prod"
 location = "europe-west4"
 remove_default_node_pool = true
 initial_node_count = 1
 min_master_version = "1.27"
release_channel {
channel = "REGULAR"
}
}
resource "google_container_node_pool" "a" {
 name = "a"
 cluster = "prod"
 node_count = 1
 node_config {
machine_type = "n2-standard-4"
 }
}
resource "google_container_node_pool" "cheap" {
 name = "cheap"
 cluster = "prod"
 node_count = 1
 node_config {
machine_type = "n2-standard-4"
spot = true
taint {
key = "spot"
value = "true"
effect = "NO_SCHEDULE"
}
 }
}
