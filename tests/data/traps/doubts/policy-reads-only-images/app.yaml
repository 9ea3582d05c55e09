apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - {name: main, image: example.com/web, env: [{name: SITE, value: "${SITE}"}]}
