# Set the image, the brokers and the topic, and put the bootstrapped model on the claim as
# model.skel. Workers only read it: their state is in Kafka. More replicas than partitions idle.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-skel
  labels: &labels
    app.kubernetes.io/name: stream-skel
spec:
  replicas: 2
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
