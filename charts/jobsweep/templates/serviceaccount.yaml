{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "jobsweep.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "jobsweep.labels" . | nindent 4 }}
{{- end }}
