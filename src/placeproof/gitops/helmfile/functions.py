"""Helmfile's template functions, written as templates for Helm.

Each gets a map with `args`, and sets `result` in it. `run` holds what one evaluation knows and finds out.
What needs a file or Python is asked for there, and the template is evaluated again with the answer.
"""

from __future__ import annotations

from placeproof.gitops.helmfile import unknowns

REPORT = "placeproof-report:"

_TEMPLATES = """
{{ define "pp.unknown" }}
  {{ range . }}{{ if kindIs "string" . }}{{ if contains "START" . }}
    {{ regexFind `WORD` . }}
  {{ end }}{{ end }}{{ end }}
{{ end }}

{{ define "pp.unknownInside" }}{{ include "pp.unknown" (list (toJson .)) }}{{ end }}

{{ define "pp.unknownKeys" }}
  {{ include "pp.unknown" . }}
  {{ range . }}
    {{ if typeIs "map[string]interface {}" . }}{{ include "pp.unknownInside" (sortAlpha (keys .)) }}{{ end }}
  {{ end }}
{{ end }}

{{ define "pp.unknownLines" }}
  {{ with include "pp.unknown" . }}{{ if contains "\\n" (join "" $) }}{{ "\\n" }}{{ end }}{{ . }}{{ end }}
{{ end }}

{{ define "pp.report" }}{{ pick . "asked" "decided" "stopped" "output" "left" | toJson | b64enc }}{{ end }}

{{ define "pp.halt" }}{{ if .halts }}{{ fail (print "REPORT" (include "pp.report" .)) }}{{ end }}{{ end }}

{{ define "pp.stop" }}
  {{ $call := first . }}
  {{ if not $call.run.stopped }}
    {{ $why := dict "cause" (last .) "text" $call.text "line" $call.line "refuses" $call.refuses }}
    {{ $_ := set $why "decisions" (len $call.run.decided) }}
    {{ $_ := set $call.run "stopped" $why }}
  {{ end }}
  {{ include "pp.halt" $call.run }}
{{ end }}

{{ define "pp.fail" }}{{ include "pp.stop" (list (set . "refuses" true) (first .args)) }}{{ end }}

{{ define "pp.required" }}
  {{ $_ := set . "result" (last .args) }}
  {{ if has (toJson .result) (list "null" `""`) }}{{ include "pp.stop" (list . (first .args)) }}{{ end }}
{{ end }}

{{ define "pp.branch" }}
  {{ $value := first .args }}
  {{ $word := include "pp.unknown" (list $value) }}
  {{ if $word }}
    {{ $question := last .args }}
    {{ if not (and $question (hasKey .run.settled $question)) }}
      {{ $_ := set .run.settled $question (not (has (len .run.decided) .run.denied)) }}
      {{ $_ := set .run "decided" (append .run.decided (dict "word" $word "text" .text "line" .line)) }}
    {{ end }}
    {{ if not (get .run.settled $question) }}{{ $value = list }}
    {{ else if eq (index .args 1) "range" }}{{ $value = dict $word $word }}
    {{ end }}
  {{ end }}
  {{ $_ := set . "result" $value }}
{{ end }}

{{ define "pp.field" }}
  {{ $value := first .args }}
  {{ $_ := set . "result" $value }}
  {{ range $key := rest .args }}
    {{ $isMap := typeIs "map[string]interface {}" $value }}
    {{ if and $isMap (hasKey $value $key) }}{{ $value = index $value $key }}{{ continue }}{{ end }}
    {{ $result := include "pp.unknown" (list $value) }}
    {{ if or $isMap (kindIs "invalid" $value) }}
      {{ include "pp.stop" (list $ (printf "there is no key %s in .%s" $key (join "." (rest $.args)))) }}
    {{ else if not $result }}{{ break }}
    {{ end }}
    {{ range reverse (rest $.args) }}{{ $result = dict . $result }}{{ end }}
    {{ $_ := set $ "result" $result }}
    {{ break }}
  {{ end }}
{{ end }}

{{ define "pp.get" }}
  {{ include "pp.follow" (set . "keys" (compact (splitList "." (first .args)))) }}
{{ end }}

{{ define "pp.dig" }}
  {{ $_ := set . "keys" (initial (initial .args)) }}
  {{ include "pp.follow" (set . "args" (list "" (last (initial .args)) (last .args))) }}
{{ end }}

{{ define "pp.follow" }}
  {{ $value := last .args }}
  {{ range $key := .keys }}
    {{ if include "pp.unknown" (list $value) }}{{ break }}{{ end }}
    {{ if and (kindIs "map" $value) (hasKey $value $key) }}
      {{ $value = index $value $key }}{{ continue }}
    {{ end }}
    {{ $value = include "pp.unknownKeys" (list $value) }}
    {{ if $value }}{{ break }}{{ end }}
    {{ if eq (len $.args) 2 }}
      {{ include "pp.stop" (list $ (printf "there is no key %s in %s" $key (first $.args))) }}
    {{ end }}
    {{ $value = index $.args 1 }}
    {{ break }}
  {{ end }}
  {{ $_ := set . "result" $value }}
{{ end }}

{{ define "pp.hasKey" }}
  {{ $value := toString (get (first .args) (last .args)) }}
  {{ $_ := set . "result" (hasKey (first .args) (last .args)) }}
  {{ if hasPrefix "STARTSCRIPT." $value }}{{ $_ := set . "result" $value }}{{ end }}
{{ end }}

{{ define "pp.getOrNil" }}
  {{ include "pp.get" (set . "args" (list (first .args) nil (last .args))) }}
{{ end }}

{{ define "pp.setValueAtPath" }}
  {{ $keys := splitList "." (first .args) }}
  {{ $parent := last .args }}
  {{ range initial $keys }}{{ $parent = index $parent . }}{{ end }}
  {{ $_ := set $parent (last $keys) (index .args 1) }}
  {{ $_ := set . "result" (last .args) }}
{{ end }}

{{ define "pp.env" }}
  {{ $name := regexReplaceAll `[^\\w.-]+` (first .args) "-" }}
  {{ $_ := set . "result" (dig $name (print "START" $name "END") .run.variables) }}
{{ end }}

{{ define "pp.include" }}
  {{ $name := get .run.defined (first .args) }}
  {{ if $name }}{{ $_ := set . "result" (include $name (dict "run" .run "dot" (last .args))) }}
  {{ else }}{{ include "pp.stop" (list . (printf "no template is named %s" (first .args))) }}
  {{ end }}
{{ end }}

{{ define "pp.tpl" }}
  {{ $dot := last .args }}
  {{ include "pp.ask" (set . "args" (list "tpl" (first .args))) }}
  {{ with .result }}{{ $_ := set $ "result" (include . (dict "run" $.run "dot" $dot)) }}{{ end }}
{{ end }}

{{ define "pp.ask" }}
  {{ $question := toJson .args }}
  {{ $answer := get .run.answers $question }}
  {{ $_ := set . "result" "" }}
  {{ if not $answer }}
    {{ $ask := dict "question" $question "text" .text "line" .line }}
    {{ $_ := set .run "asked" (append .run.asked $ask) }}
    {{ include "pp.halt" .run }}
  {{ else if $answer.error }}{{ include "pp.stop" (list . $answer.error) }}
  {{ else }}{{ $_ := set . "result" (deepCopy $answer).value }}
  {{ end }}
{{ end }}
"""

# The space between the actions is only there for the reader.
HELPERS = (
    "".join(line.strip() for line in _TEMPLATES.splitlines())
    .replace("START", unknowns.START)
    .replace("SCRIPT", unknowns.OF_SCRIPT)
    .replace("END", unknowns.END)
    .replace("WORD", unknowns.WORD.pattern)
    .replace("REPORT", REPORT)
)
