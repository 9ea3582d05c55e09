variable "fips" {
 type = bool
}
resource "azurerm_kubernetes_cluster_node_pool" "safe" {
 name = "safe"
 kubernetes_cluster_id = "prod"
vm_size = "Standard_D4s_v5"
fips_enabled = true
}
resource "azurerm_kubernetes_cluster_node_pool" "cheap" {
 name = "cheap"
 kubernetes_cluster_id = "prod"
vm_size = "Standard_D4s_v5"
priority = "Spot"
fips_enabled = var.fips
}
