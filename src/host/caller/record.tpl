{{- define "value" }}
  {{- $type := printf "%T" . }}
  {{- if eq $type "map[string]interface {}" -}}
    { {{- range $key, $value := . }}? {{ printf "%q" $key }}: {{ template "value" $value }}, {{ end -}} }
  {{- else if eq $type "[]interface {}" -}}
    [{{ range . }}{{ template "value" . }}, {{ end }}]
  {{- else if eq $type "string" }}{{ printf "%q" . }}
  {{- else if eq $type "<nil>" }}null
  {{- else }}{{ . }}
  {{- end }}
{{- end }}
{{- with .Release }}
revision: {{ .Version }}
namespace: {{ printf "%q" .Namespace }}
status: {{ printf "%q" .Info.Status }}
description: {{ printf "%q" .Info.Description }}
began: {{ .Info.LastDeployed.Unix }}
given_values: {{ template "value" .Config }}
default_values: {{ template "value" .Chart.Values }}
manifest: {{ printf "%q" .Manifest }}
hooks: [{{ range .Hooks }}[{{ printf "%q, %q" .Path .Manifest }}], {{ end }}]
{{ end }}
