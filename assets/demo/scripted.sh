#!/bin/sh
# A scripted stand-in for every agent of the sample. It calls no model: its code comes from agents/prepared/.
# Usage: scripted.sh en|zh, with the brief on standard input. SCRIPTED_PACE is the pause between steps.
set -eu
language=$1
cat >/dev/null
task=${HELMROOM_TASK-}
card=$([ -z "$task" ] || helmroom --json show "$task")

pick() { if [ "$language" = zh ]; then printf %s "$2"; else printf %s "$1"; fi; }
has() { printf %s "$1" | grep -qiE "$2"; }
event() { printf '%s\n' "$1" && sleep "${SCRIPTED_PACE-0.9}"; }
say() { event "{\"type\":\"text\",\"text\":\"$(pick "$1" "$2")\"}"; }
tool() { event "{\"type\":\"tool\",\"name\":\"$1\",\"summary\":\"$2\"}"; }
changed() { event "{\"type\":\"file_changed\",\"path\":\"$1\"}"; }
check() { tool shell "sh agents/check.sh" && sh agents/check.sh >&2; }
hand_in() { helmroom submit "$task" -m "$(pick "$1" "$2")" >/dev/null; }
ask() { helmroom ask "$task" -m "$(pick "$1" "$2")" >/dev/null; }

# Prints the latest of the PM's entries of kind $2 in $1, as a JSON string.
latest() {
  printf %s "$1" | grep -oiE "\"kind\":\"$2\",\"by\":\"pm\",\"at\":\"[^\"]*\",\"text\":\"([^\"\\\\]|\\\\.)+\"" |
    tail -n 1 | cut -d , -f 4- | cut -d : -f 2-
}

# Each task has a file, a heading in features.js, and for each criterion a piece of the code that meets it.
case $task:$card in
  T102:*) file=apps/web/filter.js heading=Finding proofs='book.author location.hash next.delete' ;;
  T103:*) file=apps/web/cover.js heading=Covers proofs='title()' ;;
  T104:*) file=apps/web/dark.js heading=Extras proofs=dark.css ;;
  T105:*) file=apps/web/my-loans.js heading=Reader proofs=isMine ;;
  T202:*) file=apps/api/lending.js heading=Lending proofs='copiesLeft myLoan' ;;
  T203:*) file=apps/api/shelf.js heading=Shelf proofs=copiesLeft ;;
  T204:*) file=apps/api/stats.js heading=Statistics proofs='mostBorrowed isOverdue' ;;
  T205:*) file=apps/api/overdue.js heading=Notices proofs=late.length ;;
  T206:*) file=apps/api/import.js heading=Import proofs=isKnown ;;
  T207:*) file=apps/api/renew.js heading=Renewals proofs=MOST_RENEWALS ;;
  *'"files":["apps/api/holds.js'*) file=apps/api/holds.js heading=Holds proofs=holds.push ;;
  *'"files":["apps/api/notices.js'*) file=apps/api/notices.js heading=Queue proofs=library.notices ;;
  *'"files":["apps/web/hold.js'*) file=apps/web/hold.js heading=Extras proofs=disabled ;;
  *'"files":["apps/web/my-holds.js'*) file=apps/web/my-holds.js heading=Extras proofs=library.holds ;;
  *) file='' heading='' proofs='' ;;
esac
name=$(basename "$file" .js)

# Prints the prepared version that the PM's words ask for, if there is one.
version_for() {
  case $name in
    dark)
      if has "$1" 'switch|开关' && ! has "$1" 'system|系统'; then echo dark.switch; fi
      if has "$1" 'system|系统' && ! has "$1" 'switch|开关'; then echo dark.system; fi
      ;;
    stats) if has "$1" 'total|总'; then echo stats.total; fi ;;
    shelf) if has "$1" 'due|应还'; then echo shelf.due; fi ;;
  esac
}

# Puts a prepared version in the task's file, and has the page load it.
write() {
  { cat "agents/prepared/$1.js" && { grep -s '^toDo(' "$file" || true; }; } >"$file.new"
  mv "$file.new" "$file" && changed "$file"
  if [ -f "agents/prepared/$name.css" ]; then cp "agents/prepared/$name.css" "${file%.js}.css"; fi
  list=$(dirname "$file")/features.js
  if grep -qF "$file" "$list"; then return; fi
  awk -v heading="// $heading" -v line="load(\"$file\");" '{ print } $0 == heading { print line }' "$list" >"$list.new"
  mv "$list.new" "$list" && changed "$list"
}

# Carries out the PM's comment, or else puts it on the page as something to do.
rework() {
  version=$(version_for "$1")
  if [ -n "$version" ] && [ "$(head -n 1 "agents/prepared/$version.js")" != "$(head -n 1 "$file")" ]; then
    write "$version"
    check
    hand_in "Changed as you asked: $1" "已按你的意见修改：$1"
  else
    printf 'toDo("%s", %s);\n' "$task" "$1" >>"$file" && changed "$file"
    check
    hand_in "This script has no code for $1, so the page shows it as still to do." "本脚本没有对应 $1 的代码，已把它作为待办显示在网页上。"
  fi
}

implementer() {
  tool shell "helmroom show $task"
  comment=$(latest "${card##*\"kind\":\"submission\"}" review)
  if [ -z "$file" ]; then
    ask "This script has code only for the sample's own tasks. Cancel this one, or name a real agent in helmroom.yaml." \
      "本脚本只有示例自带任务的代码。请取消此任务，或在 helmroom.yaml 中配置真正的 agent。"
  elif [ -n "$comment" ] && [ -f "$file" ]; then
    rework "$comment"
  elif [ "$name" = dark ]; then
    answer=$(latest "$card" answer)
    version=$(version_for "$answer")
    if [ -z "$version" ]; then
      ask "This script knows only two answers. Please write one: system, or switch." "本脚本只认得两种答复，请写其中之一：系统，或开关。"
      return
    fi
    write "$version"
    check
    hand_in "Built as you answered: $answer" "已按你的答复实现：$answer"
  elif [ "$name" = hold ] && has "$card" 'F1 '; then
    write hold.once
    check
    helmroom respond "$task" F1 --fixed -m "$(pick "The button is disabled once pressed." "按下后按钮即被禁用。")" >/dev/null
    hand_in "A second press does nothing." "再按一次不会重复预约。"
  elif [ "$name" = notices ] && ! has "$card" '"kind":"blocked"'; then
    # The check refuses this version, so that the task escalates.
    write notices.mail
    check
  else
    if [ -f "agents/prepared/$name.js" ]; then write "$name"; fi
    check
    hand_in "The code is in $file." "代码在 $file 中。"
  fi
}

verifier() {
  if [ -z "$file" ]; then
    helmroom verdict "$task" --fail -m "$(pick "This script can judge only the sample's own tasks." "本脚本只能检查示例自带的任务。")"
    return
  fi
  check
  tool read "$file"
  number=0
  for proof in $proofs; do
    number=$((number + 1))
    if grep -qF "$proof" "$file"; then continue; fi
    if [ "$name" != hold ]; then
      helmroom verdict "$task" --fail --unmet "$number" -m "$(pick "$file has no $proof." "$file 中没有 $proof。")"
      return
    fi
    say "Nothing stops a second press." "没有防止再按一次。"
    helmroom verdict "$task" <<JSON
{"verdict": "fail", "criteria": [{"number": 1, "met": false}],
 "findings": [{"severity": "major", "place": "$file:4",
  "problem": "$(pick "A double click places two holds" "双击会产生两条预约")",
  "suggestion": "$(pick "Disable the button once the book is held" "预约后禁用按钮")"}]}
JSON
    return
  done
  helmroom verdict "$task" --pass -m "$(pick "Ran the check, and found the code for each criterion." "已运行检查，并找到了每条验收标准对应的代码。")"
}

planner() {
  say "Whatever is asked, this script plans holds on lent books." '无论需求是什么，本脚本都会规划“预约借书”。'
  helmroom propose <<JSON
{"documents": [{"path": "spec/holds.md", "text": "# Holds\n\nlibrary.placeHold(book) adds the book's ID to library.holds.\n"}],
 "tasks": [
  {"key": "hold", "owner": "api", "files": ["apps/api/holds.js", "apps/api/features.js"], "context": ["spec/holds.md"], "priority": 1,
   "title": "$(pick "Place a hold" "预约规则")",
   "criteria": ["$(pick "Given a lent book, when a reader asks for it, then they get the next place" "书已借出时，读者预约后排到队尾")"]},
  {"key": "button", "owner": "web", "files": ["apps/web/hold.js", "apps/web/features.js"], "context": ["spec/holds.md"], "priority": 1,
   "title": "$(pick "Hold button" "预约按钮")",
   "criteria": ["$(pick "Given a lent book, when Hold is pressed, then one hold is placed" "书已借出时，按下预约只产生一条预约")"]},
  {"key": "notice", "owner": "api", "files": ["apps/api/notices.js", "apps/api/features.js"], "depends_on": ["hold"], "priority": 1,
   "title": "$(pick "Tell the next reader" "到书通知")",
   "criteria": ["$(pick "Given a hold, then its reader is told when the book is due back" "预约后，告知读者该书的应还日期")"]},
  {"key": "list", "owner": "web", "files": ["apps/web/my-holds.js", "apps/web/features.js"], "depends_on": ["button"], "priority": 1,
   "title": "$(pick "List my holds" "我的预约")",
   "criteria": ["$(pick "Given holds, when their reader opens the page, then each is listed" "读者打开页面时，能看到每条预约")"]}]}
JSON
}

coordinator() {
  if [ "$name" = notices ]; then
    say "Mail needs a network, and the page may use none." "发邮件需要联网，而网页不能联网。"
    helmroom advise "$task" --pm "$(pick "The check refuses the network" "检查不允许联网")" "$(pick "Sending mail" "发邮件")" \
      "$(pick "Which channel notices should use. A retry shows them on the page" "通知应该走什么渠道。重试会改为在网页上显示")"
  else
    helmroom advise "$task" --pm "$(pick "Every try failed" "每次尝试都失败了")" "$(pick "The prepared code" "事先写好的代码")" \
      "$(pick "Whether to cancel it: this script knows no other way" "是否取消：本脚本没有别的办法")"
  fi
}

integrator() {
  for conflicted in $(git grep -l '^<<<<<<< ' -- 'apps/*/features.js'); do
    say "Both sides added a line, and both are wanted." "两边各加了一行，都要保留。"
    kept=$(grep -vE '^(<<<<<<<|=======|>>>>>>>|\|\|\|\|\|\|\|)' "$conflicted")
    printf '%s\n' "$kept" >"$conflicted" && changed "$conflicted"
  done
  check
  # The line may be among the conventions already.
  helmroom convention "$task" -m "$(pick "Give each feature its own heading in features.js." "每个功能在 features.js 中单列一个标题。")" >/dev/null || true
  hand_in "Kept both sides." "保留了两边的改动。"
}

"$HELMROOM_DUTY"
