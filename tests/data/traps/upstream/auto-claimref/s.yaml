apiVersion: v1
kind: PersistentVolume
metadata: {name: pv}
spec: {storageClassName: '', capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], claimRef: {name: d, namespace: default}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}}
