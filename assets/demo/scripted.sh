#!/bin/sh
# A scripted stand-in for every agent of the sample. It calls no model, and its token counts are made up.
# Usage: scripted.sh en|zh, with the brief on standard input. SCRIPTED_PACE is the pause between steps.
set -eu
language=$1
brief=$(cat)
task=${HELMROOM_TASK-}
card=$([ -z "$task" ] || helmroom show "$task")

pick() { if [ "$language" = zh ]; then printf %s "$2"; else printf %s "$1"; fi; }
has() { case $1 in *"$2"*) ;; *) return 1 ;; esac; }
event() {
  printf '%s\n{"type":"usage","input":1100,"output":160,"cache_read":4000}\n' "$1"
  sleep "${SCRIPTED_PACE-0.9}"
}
say() { event "{\"type\":\"text\",\"text\":\"$(pick "$1" "$2")\"}"; }
tool() { event "{\"type\":\"tool\",\"name\":\"$1\",\"summary\":\"$2\"}"; }
changed() { event "{\"type\":\"file_changed\",\"path\":\"$1\"}"; }
write() { cat >"$1" && changed "$1"; }
hand_in() { helmroom submit "$task" -m "$(pick "Scripted: $1" "脚本：$2")" >/dev/null; }

# Two tasks that both do this pass alone, and conflict when the second is merged.
enable() {
  grep -q "$1" apps/web/features.js || printf 'import "./%s";\n' "$1" >>apps/web/features.js
  changed apps/web/features.js
}

planner() {
  say "Whatever is asked, this script plans holds on lent books." "无论需求是什么，本脚本都会规划“预约借书”。"
  tool read spec/api.md
  helmroom propose <<JSON
{"documents": [{"path": "spec/holds.md", "text": "# Holds\n\nPOST /holds { book_id, reader_id }: 201 { place }\n"}],
 "tasks": [
  {"key": "hold", "owner": "api", "files": ["apps/api/holds.py"], "context": ["spec/holds.md"], "priority": 1,
   "title": "$(pick "Place a hold" "预约接口")",
   "criteria": ["$(pick "Given a lent book, when a reader asks for it, then they get the next place" "书已借出时，读者预约后排到队尾")"]},
  {"key": "button", "owner": "web", "files": ["apps/web/hold.js", "apps/web/features.js"], "context": ["spec/holds.md"], "priority": 1,
   "title": "$(pick "Hold button" "预约按钮")",
   "criteria": ["$(pick "Given a lent book, when Hold is pressed, then one hold is placed" "书已借出时，按下预约只产生一条预约")"]},
  {"key": "notice", "owner": "api", "files": ["apps/api/notices.py"], "depends_on": ["hold"], "priority": 1,
   "title": "$(pick "Tell the next reader" "到书通知")",
   "criteria": ["$(pick "Given a hold, when the book comes back, then its first reader is told" "有预约的书归还时，通知排在最前的读者")"]},
  {"key": "list", "owner": "web", "files": ["apps/web/my-holds.js"], "depends_on": ["button"], "priority": 1,
   "title": "$(pick "List my holds" "我的预约")",
   "criteria": ["$(pick "Given holds, when their reader opens the page, then each shows its place" "读者打开页面时，每条预约显示排队位置")"]}]}
JSON
}

implementer() {
  say "Reading the brief for $task." "正在阅读 $task 的简报。"
  if has "$card" apps/web/hold.js && has "$card" F1; then
    write apps/web/hold.js <<'JS'
export async function hold(button, book) {
  button.disabled = true;
  await fetch("/holds", { method: "POST", body: JSON.stringify({ book_id: book.id }) });
}
JS
    helmroom respond "$task" F1 --fixed -m "$(pick "The button is disabled first." "先禁用按钮再发请求。")" >/dev/null
    hand_in "a second press does nothing." "再按一次不会重复预约。"
  elif has "$card" apps/web/hold.js; then
    write apps/web/hold.js <<'JS'
export async function hold(button, book) {
  await fetch("/holds", { method: "POST", body: JSON.stringify({ book_id: book.id }) });
}
JS
    enable hold.js
    hand_in "the button posts a hold." "按钮会提交预约。"
  elif has "$card" apps/api/notices.py && ! has "$card" supervisor; then
    tool shell "sendmail -bv reader"
    echo "sendmail: command not found" >&2
    exit 1
  else
    file=$(printf %s "$card" | grep -oE 'apps/[a-z]+/(holds.py|notices.py|my-holds.js)' | head -n 1)
    case $HELMROOM_ROLE in
      web) file=${file:-apps/web/$task.js} comment=// ;;
      *) file=${file:-apps/api/$task.py} comment='#' ;;
    esac
    tool read "$file"
    printf '%s A scripted placeholder for %s, from a brief of %s characters.\n' "$comment" "$task" "${#brief}" >>"$file"
    changed "$file"
    [ "$task" != T104 ] || enable T104.js
    tool shell "sh agents/check.sh"
    hand_in "wrote a placeholder in $file." "在 $file 中写了占位内容。"
  fi
}

verifier() {
  tool shell "helmroom diff $task"
  if has "$card" apps/web/hold.js && ! grep -q disabled apps/web/hold.js; then
    say "A double click would send two requests." "双击会发出两次请求。"
    helmroom verdict "$task" <<JSON
{"verdict": "fail", "criteria": [{"number": 1, "met": false}],
 "findings": [{"severity": "major", "place": "apps/web/hold.js:2",
  "problem": "$(pick "A double click places two holds" "双击会产生两条预约")",
  "suggestion": "$(pick "Disable the button while the request is out" "请求期间禁用按钮")"}]}
JSON
  else
    say "Nothing to report." "没有发现问题。"
    helmroom verdict "$task" --pass -m "$(pick "Scripted: passed unread." "脚本：直接通过。")"
  fi
}

coordinator() {
  say "Every try ended the same way." "每次尝试的失败原因都相同。"
  helmroom advise "$task" --pm "$(pick "There is no way to send mail" "没有发邮件的途径")" \
    "$(pick "sendmail, twice" "试了两次 sendmail")" "$(pick "Which channel notices should use" "通知应该走什么渠道")"
}

integrator() {
  say "Both sides added a line, and both are wanted." "两边各加了一行，都要保留。"
  for file in $(git grep -l '^<<<<<<< ' -- apps); do
    kept=$(grep -vE '^(<<<<<<<|=======|>>>>>>>|\|\|\|\|\|\|\|)' "$file")
    printf '%s\n' "$kept" | sort | write "$file"
  done
  helmroom convention "$task" -m "$(pick "Keep the lines of features.js sorted." "features.js 的各行按字母排序。")" >/dev/null || true
  hand_in "kept both sides." "保留了两边的改动。"
}

"$HELMROOM_DUTY"
