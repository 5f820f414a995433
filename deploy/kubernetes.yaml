# Set the image, the brokers and the topic, and put the bootstrapped model on the claim as
# model.skel. Workers only read it: their state is in Kafka. More replicas than partitions idle.
# The console's password goes in a secret:
#   kubectl create secret generic stream-skel-console --from-literal=password=...
#
# The workers may run on several nodes, and must all mount the claim. Where no storage class allows
# that, build the model into the image instead, and drop the claim and its volume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: stream-skel-model
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-skel
  labels: &labels
    app.kubernetes.io/name: stream-skel
spec:
  replicas: 2
  # Workers of two releases must never run together: the older cannot read the newer's snapshots.
  strategy: {type: Recreate}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service below would add STREAM_SKEL_* variables, which serve reads as settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: stream-skel:0.1.0
          args:
            - serve
            - --brokers=kafka:9092
            - --topic=readings
            - --model=/model/model.skel
            - --metrics-port=9464
            - --metrics-host=0.0.0.0
          envFrom: # TLS and SASL settings, as STREAM_SKEL_KAFKA_*
            - secretRef: {name: stream-skel-kafka, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: model, mountPath: /model, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: model
          persistentVolumeClaim: {claimName: stream-skel-model, readOnly: true}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
# Headless, so that Prometheus finds each worker, ready or not. Name its job "stream-skel".
apiVersion: v1
kind: Service
metadata:
  name: stream-skel
  labels: &labels
    app.kubernetes.io/name: stream-skel
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
# One replica, since logins and waiting commands are kept in its memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-skel-console
  labels: &labels
    app.kubernetes.io/name: stream-skel-console
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: console
          image: stream-skel:0.1.0
          args: [console, "--brokers=kafka:9092", --topic=readings, --host=0.0.0.0, --port=8765]
          env:
            - name: STREAM_SKEL_CONSOLE_PASSWORD
              valueFrom:
                secretKeyRef: {name: stream-skel-console, key: password}
          envFrom:
            - secretRef: {name: stream-skel-kafka, optional: true}
          ports:
            - {name: http, containerPort: 8765}
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
# It speaks plain HTTP. Reach it with kubectl port-forward, or through an Ingress that has TLS.
apiVersion: v1
kind: Service
metadata:
  name: stream-skel-console
  labels: &labels
    app.kubernetes.io/name: stream-skel-console
spec:
  selector: *labels
  ports:
    - {name: http, port: 8765, targetPort: http}
