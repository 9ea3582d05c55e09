resource "azurerm_kubernetes_cluster" "prod" {
 name = "prod"
 location = "westeurope"
 
 default_node_pool {
 name = "system"
 vm_size = "Standard_D4s_v5"
 }
}
resource "azurerm_kubernetes_cluster_node_pool" "cheap" {
 name = "cheap"
 kubernetes_cluster_id = "prod"
vm_size = "Standard_D4s_v5"
priority = "Spot"
}
module "ml" {
 source = "acme/namespace/kubernetes"
 name = "ml"
 annotations = { "scheduler.alpha.kubernetes.io/defaultTolerations" = "[{\"operator\":\"Exists\"}]" }
}
