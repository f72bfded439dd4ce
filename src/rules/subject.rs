//! Tells the subjects of helmroom's own commits, which are always English, in both languages.

use super::Action;
use crate::board::State;
use crate::language::Language;
use crate::phrase::Phrase;

/// The subjects that hold more English than their verb. Each `{}` stands for any text, which the Chinese
/// takes by its number. Commits never change, so a form stays here after helmroom has stopped writing it.
const FORMS: &[(&str, &str)] = &[
    ("accept {} alert", "接受 {0} 条警报"),
    ("accept {} finding", "接受 {0} 条警报"),
    ("assign {} to nobody: {}", "取消 {0} 的负责人：{1}"),
    ("assign {} to {}: {}", "把 {0} 指派给 {1}：{2}"),
    ("auto-revert {} alert", "自动还原 {0} 条警报"),
    ("auto-revert {} finding", "自动还原 {0} 条警报"),
    ("edit the board's branch: none", "修改任务板的分支：无"),
    ("edit the board's branch: {}", "修改任务板的分支：{0}"),
    ("edit the choice of board: {}", "选择任务板：{0}"),
    ("edit the folders of {}", "修改 {0} 的可写目录"),
    ("edit the program of {}", "修改 {0} 的程序"),
    ("edit the reading: drop {}", "删除读法规则：{0}"),
    ("edit the reading: {}", "修改任务板的读法：{0}"),
    ("edit the remote: {}", "修改远程仓库：{0}"),
    ("edit the team: {} becomes {}", "把角色 {0} 改名为 {1}"),
    ("edit the team: {} joins", "添加角色 {0}"),
    ("edit the team: {} leaves", "移除角色 {0}"),
    ("edit the {} command", "修改 {0} 命令"),
    ("import {} issue{}: {}", "导入 {0} 个议题：{2}"),
    ("log a run of {}", "记录 {0} 的一次运行"),
    ("move the board back from {}", "把任务板从 {0} 移回"),
    ("move the board to {}", "把任务板移到 {0}"),
    ("propose {} draft{}: {}", "提出 {0} 个草稿：{2}"),
    ("record outside edits to {}", "记录对 {0} 的手动修改"),
    ("reopen {}: {}", "重新打开 {0}：{1}"),
    ("resume the team", "恢复整个团队"),
    ("revert {} alert", "还原 {0} 条警报"),
    ("revert {} finding", "还原 {0} 条警报"),
    ("stop the team", "停止整个团队"),
    ("sync with {}", "与 {0} 同步"),
    ("verify {} (fail): {}", "验证 {0}（不合格）：{1}"),
    ("verify {} (pass): {}", "验证 {0}（合格）：{1}"),
];

/// These commits are made before there is a board, and have no trailers.
const FIRST_COMMITS: [(&str, &str); 2] =
    [("add the project's files", "添加项目文件"), ("set up a team with helmroom", "用 helmroom 建立团队")];

/// `action` is the commit's `Helmroom-Action`. A subject that helmroom did not word stays as it is.
pub fn told(subject: &str, action: Option<&str>) -> Phrase {
    let chinese = match action {
        Some(action) => without_prefix(subject, action).and_then(in_chinese),
        None => FIRST_COMMITS
            .iter()
            .find(|(english, _)| subject.to_ascii_lowercase().ends_with(english))
            .map(|(_, chinese)| (*chinese).to_owned()),
    };
    Phrase { english: subject.to_owned(), chinese: chinese.unwrap_or_else(|| subject.to_owned()) }
}

/// Returns the subject from its verb on, since a `commit_prefix` may come before that.
fn without_prefix<'a>(subject: &'a str, action: &str) -> Option<&'a str> {
    let verb = match action {
        "move-board" => "move",
        "outside-edits" => "record",
        verb => verb,
    };
    let start = format!(" {subject}").to_ascii_lowercase().find(&format!(" {verb} "))?;
    subject.get(start..)
}

fn in_chinese(subject: &str) -> Option<String> {
    let (verb, object) = subject.split_once(' ')?;
    let (verb, language) = (verb.to_ascii_lowercase(), Language::Chinese);
    let subject = format!("{verb} {object}");
    let states = State::KNOWN.map(|state| {
        (
            format!("set {{}} to {}: {{}}", state.key()),
            format!("把 {{0}} 改为“{}”：{{1}}", state.label(language)),
        )
    });
    let mut forms = FORMS.iter().copied().chain(states.iter().map(|(from, to)| (&**from, &**to)));
    if let Some(chinese) = forms.find_map(|(from, to)| Some(filled(to, &parts_of(&subject, from)?))) {
        return Some(chinese);
    }
    Some(match Action::of_key(&verb)? {
        Action::Undo => format!("撤销“{}”", in_chinese(object).as_deref().unwrap_or(object)),
        action => format!("{} {}", action.chinese_verb(), object.replacen(": ", "：", 1)),
    })
}

/// Returns the text that each `{}` of the form stands for, if the subject has that form.
fn parts_of<'a>(subject: &'a str, form: &str) -> Option<Vec<&'a str>> {
    let mut fixed = form.split("{}");
    let (mut rest, mut parts) = (subject.strip_prefix(fixed.next()?)?, Vec::new());
    for words in fixed {
        let (part, after) = if words.is_empty() { (rest, "") } else { rest.split_once(words)? };
        // Only the last part can be a title, so one that comes earlier holds no colon.
        if !words.is_empty() && part.contains(": ") {
            return None;
        }
        parts.push(part);
        rest = after;
    }
    // A form that ends in a noun also fits its plural.
    matches!(rest, "" | "s").then_some(parts)
}

/// Fills the form in one pass, so that braces in a title stay text.
fn filled(form: &str, parts: &[&str]) -> String {
    let part = |number: &str| number.parse().ok().and_then(|at: usize| parts.get(at)).copied();
    let pieces = form.split(['{', '}']).enumerate();
    pieces.map(|(nth, piece)| if nth % 2 == 0 { piece } else { part(piece).unwrap_or_default() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_helmrooms_own_words_are_translated() {
        for (subject, action, chinese) in [
            ("Approve T1: Go: {0}", Some("approve"), "通过 T1：Go: {0}"),
            ("chore(board): approve T1: Go", Some("approve"), "通过 T1：Go"),
            ("Set T1 to approved: Go to done: {0}", Some("set"), "把 T1 改为“已通过”：Go to done: {0}"),
            ("Assign T1 to web: Say to nobody: hi", Some("assign"), "把 T1 指派给 web：Say to nobody: hi"),
            ("Undo Assign T1 to nobody: Go", Some("undo"), "撤销“取消 T1 的负责人：Go”"),
            ("Accept 2 alerts", Some("accept"), "接受 2 条警报"),
            ("Accept T1: Show an alert", Some("accept"), "接受 T1：Show an alert"),
            ("Propose 2 drafts: T1, T2", Some("propose"), "提出 2 个草稿：T1, T2"),
            ("Record outside edits to a.md", Some("outside-edits"), "记录对 a.md 的手动修改"),
            ("chore: set up a team with helmroom", None, "用 helmroom 建立团队"),
            ("Add a search box", None, "Add a search box"),
            ("Reworded by hand", Some("approve"), "Reworded by hand"),
        ] {
            assert_eq!(told(subject, action), Phrase { english: subject.into(), chinese: chinese.into() });
        }
    }
}
