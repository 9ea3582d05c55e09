# yaml-language-server: $schema=../../docs/placeproof.schema.json
# The gate for a whole repository. It lists no pool and no workload, so it covers those that are added later.
apiVersion: placeproof/v1
kind: Policy

discover: repository

rules:
  - name: critical pods never land on spot
    pods: {critical: true}
    never: spot
    allowEmpty: true
    except:
      - {pods: {namespace: trial}, because: nothing here is kept}
  - name: only accelerator pods land on accelerator nodes
    pods: {accelerator: false, not: {kind: DaemonSet}}
    never: accelerator
    allowEmpty: true
  - name: accelerator pods land only on accelerator nodes
    pods: {accelerator: true}
    only: accelerator
    allowEmpty: true
