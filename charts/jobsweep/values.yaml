# Until this is true, each run only lists what it would delete, and has no right to do more.
delete: false

schedule: 17 3 * * *
# Such as Europe/Berlin, from Kubernetes 1.25. The default is the controller's own.
timeZone: ""
suspend: false

# The namespace to sweep. The default is the release's. Helm's records are Secrets, so the
# ServiceAccount may read every Secret in scope.
namespace: ""
# Sweep them all instead, with a ClusterRole. Only then is a waiter in another namespace seen.
allNamespaces: false
# With allNamespaces, globs of those to delete nothing in.
excludeNamespaces: [kube-*]

# These are the flags of `jobsweep sweep` that have the same names.
olderThan: 1d
# While this is empty, failed Jobs stay.
failedOlderThan: ""
# `hooks` or `plain`.
only: ""
# Also the succeeded Pods of Jobs that have to stay.
pods: false
# Also finished Jobs that somebody made with `kubectl create`, and that nothing claims.
unmanaged: false
selector: ""
keep: []
# Globs of the plain Jobs that may go, although their release's next upgrade then runs them again.
rerun: []
# A larger plan deletes nothing and fails the Job, so clear a backlog by hand first. null is no limit.
maxDeletions: 500
# Such as [--format=json, --rollback-depth=3].
extraArgs: []

image:
  # Set this to where you have pushed the release's image. As it stands, it is the name that the
  # image has once it is loaded onto a node.
  repository: jobsweep
  # The default is the chart's appVersion.
  tag: ""
  # Such as sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

rbac:
  create: true
serviceAccount:
  create: true
  # The default is the CronJob's name.
  name: ""

# A run that takes longer is stopped, and counts as failed.
activeDeadlineSeconds: 1800
successfulJobsHistoryLimit: 3
failedJobsHistoryLimit: 1

resources:
  requests: {cpu: 50m, memory: 128Mi}
# The image has a user of its own, so none is set here, and OpenShift may choose one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
