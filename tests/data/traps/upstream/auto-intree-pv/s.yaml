apiVersion: v1
kind: PersistentVolume
metadata: {name: pv}
spec: {storageClassName: '', capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], awsElasticBlockStore: {volumeID: vol-1}}
