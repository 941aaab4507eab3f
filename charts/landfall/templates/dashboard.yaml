{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
{{- $metadata := merge (include "landfall.metadata" $ | fromYaml) (pick . "labels" "annotations") }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- set $metadata "name" (printf "%s-grafana" $metadata.name) | toYaml | nindent 2 }}
data:
  landfall.json: |
    {{- $.Files.Get "dashboards/landfall.json" | nindent 4 }}
{{- end }}
{{- end }}
