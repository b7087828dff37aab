# An agent on every node. Push the image to your registry and name it below, then:
#   kubectl create secret generic hotline --from-literal=token=$(openssl rand -hex 24)
#   kubectl apply -f docker/daemonset.yaml
#   kubectl port-forward POD 7420
# The agent listens on its pod's loopback only, so nothing else in the cluster can reach it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hotline
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hotline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hotline
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: hotline
          image: hotline:0.1.0
          args: [serve, --results-limit, 4G, --cache-limit, 512M]
          env:
            - name: HOTLINE_TOKEN
              valueFrom:
                secretKeyRef: { name: hotline, key: token }
          securityContext:
            readOnlyRootFilesystem: true
            appArmorProfile: { type: Unconfined }
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SYS_PTRACE, SYSLOG, DAC_READ_SEARCH, SETUID, SETGID, KILL]
          resources:
            requests: { cpu: 10m, memory: 64Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: results, mountPath: /results }
            - { name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true }
      volumes:
        - name: results
          emptyDir: { sizeLimit: 5Gi }
        - name: cgroups
          hostPath: { path: /sys/fs/cgroup }
