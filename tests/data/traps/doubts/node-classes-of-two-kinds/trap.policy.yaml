# must fail: a node class of another kind does not replace the pool's own.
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
   "manifest": "app.yaml"
  }
 },
 "rules": [
  {
   "name": "can",
   "can": "burst"
  }
 ]
}