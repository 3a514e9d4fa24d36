{{- if .Values.rbac.create }}
{{- $kind := .Values.allNamespaces | default false | ternary "ClusterRole" "Role" }}
{{- /* These may lie outside the release's namespace, beside those of a namesake. */}}
{{- $name := print (include "jobsweep.name" .) "." .Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- if not .Values.allNamespaces }}
  namespace: {{ include "jobsweep.sweptNamespace" . | quote }}
  {{- end }}
  labels: {{- include "jobsweep.labels" . | nindent 4 }}
rules:
  # A workload may wait for a Job, by a script in a ConfigMap or a Secret. A Job may own a claim.
  - {apiGroups: [""], resources: [configmaps, persistentvolumeclaims, pods, secrets], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
  {{- if .Values.delete }}
  - {apiGroups: [batch], resources: [jobs], verbs: [delete]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if not .Values.allNamespaces }}
  namespace: {{ include "jobsweep.sweptNamespace" . | quote }}
  {{- end }}
  labels: {{- include "jobsweep.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "jobsweep.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
