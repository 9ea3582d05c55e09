# must not pass: the id belongs to a zone that the NodePool rules out.
# must say: zone-id is not stated
{
 "apiVersion": "placeproof/v1",
 "kind": "Policy",
 "cluster": {
  "nodes": [
   "n.yaml",
   "np.yaml"
  ]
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