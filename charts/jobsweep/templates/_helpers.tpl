{{/* A CronJob's name has at most 52 characters. */}}
{{- define "jobsweep.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (print .Release.Name "-" .Chart.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" | trimSuffix "." -}}
{{- end -}}

{{- define "jobsweep.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "jobsweep.name" .) -}}
{{- end -}}

{{- define "jobsweep.sweptNamespace" -}}
{{- .Values.namespace | default .Release.Namespace -}}
{{- end -}}

{{- define "jobsweep.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The arguments of jobsweep, as a YAML list. */}}
{{- define "jobsweep.args" -}}
- sweep
- --all-releases
{{- if not .Values.allNamespaces }}
- --namespace={{ include "jobsweep.sweptNamespace" . }}
{{- else if .Values.namespace }}
{{- fail "set either namespace or allNamespaces" }}
{{- else }}
- --all-namespaces
{{- range .Values.excludeNamespaces }}
- {{ print "--exclude-namespace=" . | quote }}
{{- end }}
{{- end }}
{{- range $flag, $key := dict "older-than" "olderThan" "failed-older-than" "failedOlderThan" "only" "only" "selector" "selector" "max-deletions" "maxDeletions" }}
{{- $value := index $.Values $key }}
{{- /* 0 is a value too, and a large number would be printed as 1e+06. */}}
{{- if not (has $value (list nil "")) }}
- {{ print "--" $flag "=" (kindIs "string" $value | ternary $value (int64 $value)) | quote }}
{{- end }}
{{- end }}
{{- range .Values.keep }}
- {{ print "--keep=" . | quote }}
{{- end }}
{{- range .Values.rerun }}
- {{ print "--rerun=" . | quote }}
{{- end }}
{{- if .Values.pods }}
- --pods
{{- end }}
{{- if .Values.unmanaged }}
- --unmanaged
{{- end }}
{{- if .Values.delete }}
- --delete
- --yes
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end -}}
