resource "azurerm_kubernetes_cluster" "c" {
 name = "prod"
 aci_connector_linux {
 subnet_name = "aci"
}
 default_node_pool {
 name = "sys"
vm_size = "Standard_D4s_v5"
 node_count = 1
}
}
