version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  ignore:
    - grpc
    - inference
breaking:
  use:
    - FILE
