namespace: shop
resources: [../../base]
replicas:
  - {name: storefront, count: 6}
