# streamer alone; Kafka and Redis are yours. docs/operations.md shows how to create the secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  # With the Prometheus Operator, add pod-monitor.yaml.

images:
  - name: streamer
    newName: streamer  # the name under which you pushed deploy/Dockerfile's image
    newTag: 0.2.0

configMapGenerator:
  - name: streamer
    literals:
      - STREAMER_KAFKA=kafka:9092
      - STREAMER_PARTITIONS=12
