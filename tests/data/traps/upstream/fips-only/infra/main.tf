resource "azurerm_kubernetes_cluster_node_pool" "plain" {
 name = "plain"
 kubernetes_cluster_id = "prod"
vm_size = "Standard_D4s_v5"
 node_count = 1

}
resource "azurerm_kubernetes_cluster_node_pool" "fips" {
 name = "fips"
 kubernetes_cluster_id = "prod"
vm_size = "Standard_D4s_v5"
 node_count = 1
fips_enabled = true
}
