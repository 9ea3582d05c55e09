resource "azurerm_kubernetes_cluster_node_pool" "parked" {
 name = "parked"
 kubernetes_cluster_id = "prod"
vm_size = "Standard_D4s_v5"
 node_count = 0
}
