apiVersion: apps/v1
kind: Deployment
metadata:
  name: plume
spec:
  # No replica count: the autoscaler owns it.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    spec:
      automountServiceAccountToken: false
      # Service links would add variables named PLUME_*, like the server's own settings.
      enableServiceLinks: false
      # Long enough to compute a full queue.
      terminationGracePeriodSeconds: 600
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: plume
          image: plume
          envFrom:
            - configMapRef:
                name: plume
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: health, containerPort: 50052 }
            - { name: metrics, containerPort: 9090 }
          # The thread count follows the CPU limit.
          resources:
            requests: { cpu: "4", memory: 4Gi }
            limits: { cpu: "4", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # The ports open after the download and the warm-up.
          startupProbe:
            grpc: { port: 50052 }
            periodSeconds: 5
            failureThreshold: 180
          readinessProbe:
            grpc: { port: 50052 }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: { port: 50052 }
            periodSeconds: 20
            timeoutSeconds: 5
          volumeMounts:
            - { name: models, mountPath: /models }
      volumes:
        # Each pod downloads the model. A shared claim, filled by `plume download`, avoids that.
        - name: models
          emptyDir:
            sizeLimit: 10Gi
