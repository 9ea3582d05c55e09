# must not pass: only the cluster's node class keeps the pod off spot, and the workload replaces it.
# must say: changes the nodes of the NodePool
{
 "apiVersion": "placeproof/v1",
 "kind": "Policy",
 "cluster": {
  "nodes": [
   "np.yaml"
  ],
  "pools": {
   "general": {
    "cpu": 8,
    "memory": "32Gi"
   }
  }
 },
 "workloads": {
  "app": {
   "manifest": "app.yaml",
   "isolated": true
  }
 },
 "rules": [
  {
   "name": "never",
   "never": "spot"
  }
 ]
}