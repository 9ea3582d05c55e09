resource "google_container_cluster" "prod" {
  name                     = "prod"
  remove_default_node_pool = true
  initial_node_count       = 1
}
resource "google_container_node_pool" "steady" {
  cluster = google_container_cluster.prod.id
}
resource "google_container_node_pool" "accel" {
  cluster = google_container_cluster.prod.id
  node_config {
    machine_type = "g2-standard-8"
  }
}
