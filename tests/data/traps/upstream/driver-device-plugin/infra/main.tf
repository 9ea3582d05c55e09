resource "azurerm_kubernetes_cluster_node_pool" "accel" {
 name = "accel"
 kubernetes_cluster_id = "prod"
vm_size = "Standard_NC4as_T4_v3"
 node_count = 1
 gpu_driver = "None"
}
