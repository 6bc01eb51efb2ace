version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  ignore:
    - inference
breaking:
  use:
    - FILE
