apiVersion: {{ semverCompare "<1.21-0" .Capabilities.KubeVersion.Version | ternary "batch/v1beta1" "batch/v1" }}
kind: CronJob
metadata:
  name: {{ include "jobsweep.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "jobsweep.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.schedule | quote }}
  {{- with .Values.timeZone }}
  timeZone: {{ quote . }}
  {{- end }}
  suspend: {{ .Values.suspend }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: {{ .Values.successfulJobsHistoryLimit }}
  failedJobsHistoryLimit: {{ .Values.failedJobsHistoryLimit }}
  jobTemplate:
    spec:
      # The next run does whatever this one left.
      backoffLimit: 0
      activeDeadlineSeconds: {{ .Values.activeDeadlineSeconds | toJson }}
      template:
        metadata:
          labels: {{- merge (include "jobsweep.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 12 }}
          {{- with .Values.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ include "jobsweep.serviceAccount" . | quote }}
          automountServiceAccountToken: true
          # A Service called jobsweep would set JOBSWEEP_PORT, which reads as a misspelt setting.
          enableServiceLinks: false
          securityContext: {{- toYaml .Values.podSecurityContext | nindent 12 }}
          {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
          {{- with $value }}
          {{ $key }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          containers:
            - name: sweep
              {{- with .Values.image }}
              {{- $version := empty .digest | ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest) }}
              image: {{ print .repository $version | quote }}
              imagePullPolicy: {{ .pullPolicy }}
              {{- end }}
              args: {{- include "jobsweep.args" . | nindent 16 }}
              resources: {{- toYaml .Values.resources | nindent 16 }}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
