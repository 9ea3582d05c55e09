resource "google_container_cluster" "batch" {
  name = "batch"
  location = "us-central1"
  remove_default_node_pool = true
  initial_node_count = 1
}
resource "google_container_node_pool" "batch" {
  name = "batch-pool"
  cluster = google_container_cluster.batch.id
  node_count = 1
  node_config {
    machine_type = "e2-standard-4"
    spot = true
  }
}
resource "google_container_cluster" "web" {
  name = "web"
  location = "us-central1"
  remove_default_node_pool = true
  initial_node_count = 1
}
resource "google_container_node_pool" "web" {
  name = "web-pool"
  cluster = google_container_cluster.web.id
  node_count = 1
  node_config {
    machine_type = "e2-standard-4"
    spot = false
  }
}
