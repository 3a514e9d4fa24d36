{{- /* Before Kubernetes 1.23 a TTL may do nothing, so this hook deletes the Jobs that have succeeded.
It reads their names from their own templates, and so follows every value and revision. */}}
{{- $cleanup := .Values.<key> | default dict }}
{{- $jobs := dict }}
{{- if and $cleanup.enabled (semverCompare "<1.23.0-0" .Capabilities.KubeVersion.Version) }}
{{- range <files> }}
{{- range regexSplit "(?m)^---" (include (print $.Template.BasePath $file) $) -1 }}
{{- $object := fromYaml . }}
{{- $metadata := $object.metadata | default dict }}
{{- $marks := $metadata.annotations | default dict }}
{{- $stays := or (pick $marks "helm.sh/hook" "helm.sh/resource-policy") (eq (get $marks "jobsweep/ttl") "never") }}
{{- $isLocal := eq ($metadata.namespace | default $.Release.Namespace) $.Release.Namespace }}
{{- if and (eq (toString $object.kind) "Job") $isLocal (not $stays)<filter> }}
{{- $_ := set $jobs $metadata.name $object.spec }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- if $jobs }}
{{- $names := keys $jobs | sortAlpha }}
{{- $name := printf "%s-%s" .Release.Name .Chart.Name | lower | trunc 51 | trimSuffix "-" | printf "%s-job-cleanup" }}
{{- $hook := dict "helm.sh/hook" "post-install,post-upgrade,post-rollback" "helm.sh/hook-weight" "1000" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "annotations" $hook | toYaml | nindent 2 }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata }}
rules:
  - {apiGroups: [batch], resources: [jobs], resourceNames: {{ toJson $names }}, verbs: [get, list, watch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- $metadata }}
spec:
  backoffLimit: 2
  template:
    metadata:
      annotations: {sidecar.istio.io/inject: "false", linkerd.io/inject: disabled}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      securityContext: {runAsNonRoot: true, runAsUser: {{ toJson $cleanup.user }}}
      {{- with pick (get $jobs (first $names)).template.spec "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      initContainers:
        # A Job that has ended, well or badly, has a true first condition. Helm's timeout limits the wait.
        - name: wait
          image: {{ quote $cleanup.image }}
          command: [kubectl, wait, "--for=jsonpath={.status.conditions[0].status}=True", --timeout=168h{{ range $names }}, job/{{ . }}{{ end }}]
      containers:
        {{- range $index, $job := $names }}
        {{- $spec := get $jobs $job }}
        - name: delete-{{ $index }}
          image: {{ quote $cleanup.image }}
          command: [kubectl, delete, jobs, --wait=false, "--field-selector=metadata.name={{ $job }},status.successful={{ coalesce $spec.completions $spec.parallelism 1 }}"]
        {{- end }}
{{- end }}
