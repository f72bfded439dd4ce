#!/bin/sh
# Checks what can be checked of the page without a browser. It runs none of the page's code.
set -eu
status=0
fail() { echo "$1" >&2; status=1; }

if grep -rnE '^(<<<<<<<|>>>>>>>) ' apps; then fail "a conflict is not resolved"; fi
if grep -rnE '(fetch\(|src=|href=|url\() *"?https?:' index.html apps | grep -v ':toDo('; then
  fail "the page must work without a network"
fi

loaded=$(grep -hE '^(load\(|<script |<link )' index.html apps/*/*.js | grep -oE 'apps/[^"]+')
for file in $loaded; do
  [ -f "$file" ] || fail "$file is loaded, but is not there"
done
for file in apps/*/*.js apps/*/*.css; do
  echo "$loaded" | grep -qxF "$file" || fail "$file is never loaded"
done

# Each theme's text needs a contrast of 4.5:1 on both backgrounds, by the formula of WCAG 2.
for theme in apps/web/*.css; do
  awk -F '[ :;]+' '
    function digit(colour, at) { return index("0123456789abcdef", substr(colour, at, 1)) - 1 }
    function channel(colour, at, part) {
      part = (16 * digit(colour, at) + digit(colour, at + 1)) / 255
      return part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ^ 2.4
    }
    $2 ~ /^--/ && $3 ~ /^#/ {
      light = 0.2126 * channel($3, 2) + 0.7152 * channel($3, 4) + 0.0722 * channel($3, 6) + 0.05
      if ($2 ~ /^--(paper|card)$/) behind[$2] = light
      if ($2 ~ /^--(ink|muted|accent)$/) text[$2] = light
    }
    END {
      for (one in text) for (other in behind) {
        ratio = text[one] / behind[other]
        if (ratio < 4.5 && 1 / ratio < 4.5) { print one " on " other; is_faint = 1 }
      }
      exit is_faint
    }' "$theme" || fail "$theme has too little contrast"
done

[ "$status" = 1 ] || echo "Every file is loaded, none uses the network, and the colours are readable."
exit "$status"
