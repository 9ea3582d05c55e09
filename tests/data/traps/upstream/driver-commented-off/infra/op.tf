resource "helm_release" "op" {
 name = "gpu-operator"
 chart = "gpu-operator"
 repository = "https://helm.ngc.nvidia.com/nvidia"
 values = [file("${path.module}/op.yaml")]
}
