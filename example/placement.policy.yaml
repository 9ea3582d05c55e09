# These rules cover every pod and pool of the repository, also those that are added later.
apiVersion: placeproof/v1
kind: Policy
discover: .
rules:
  - name: critical pods never land on spot
    pods: {critical: true}
    never: spot
    allowEmpty: true
    except:
      - {pods: {workload: jobs/tune.yaml, namespace: default, kind: RayJob, name: tune, role: head}, cluster: [cluster.yaml], because: 'TO MEND: can land on the pool cheap; tolerates capacity=spot:NoSchedule'}
  - name: only accelerator pods land on accelerator nodes
    pods: {accelerator: false, not: {kind: DaemonSet}}
    never: accelerator
    allowEmpty: true
    except:
      - {pods: [{workload: apps/web/overlays/prod, namespace: shop, kind: Deployment, name: storefront}, {workload: jobs/tune.yaml, namespace: default, kind: RayJob, name: tune, role: [head, submitter]}], cluster: [cluster.yaml], because: 'TO MEND: can land on the pool gpu; the pool gpu has no taint'}
  - name: accelerator pods land only on accelerator nodes
    pods: {accelerator: true}
    only: accelerator
    allowEmpty: true
