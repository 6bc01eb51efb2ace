apiVersion: v1
kind: Service
metadata:
  name: plume
spec:
  # Headless: the name lists every ready pod, and gRPC clients spread their calls over them.
  clusterIP: None
  ports:
    - { name: grpc, port: 50051, appProtocol: grpc }
    - { name: metrics, port: 9090, appProtocol: http }
