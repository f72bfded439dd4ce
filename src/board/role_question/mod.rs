//! The questions that a role has written by hand on its card or in its log, and the answers under them.

mod sentence;

use super::edit::Wording;
use std::sync::Arc;

use self::sentence::{Sentence, Topic};
use super::markdown::Span;
use super::markdown::history::{time_within, written_item};
use super::markdown::line_end::line_end;
use super::markdown::outline::{Kind, Line, Outline};
use super::{Edit, Entry, FilePatch, RepoPath, RoleName};
use crate::language::Language;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoleQuestion {
    pub role: RoleName,
    pub file: RepoPath,
    /// The role's own part of the file starts at this line, counted from 1.
    from_line: usize,
    /// The local time that the question's line gives.
    pub at: Option<String>,
    pub text: String,
}

impl RoleQuestion {
    /// Returns the open questions in `text`, which is the role's part of `file`, or the end of it.
    pub fn all_in(text: &str, role: &RoleName, file: &RepoPath, from_line: usize) -> Vec<Self> {
        let question =
            |Written { at, text, .. }| Self { role: role.clone(), file: file.clone(), from_line, at, text };
        let mut questions: Vec<Self> = open_questions(&Outline::of(text)).into_iter().map(question).collect();
        questions.dedup();
        questions
    }

    /// Puts the answer on one line under the question. Returns `None` if `text` has no such open question.
    pub fn plan_answer(&self, text: &Arc<str>, answer: &Entry, language: Language) -> Option<FilePatch> {
        let outline = Outline::of(text);
        let is_this = |written: &Written| {
            written.lines.start + 1 >= self.from_line
                && (&written.at, &written.text) == (&self.at, &self.text)
        };
        let lines = open_questions(&outline).into_iter().find(is_this)?.lines;
        let first = &outline.lines[lines.start];
        let margin = match first.kind {
            Kind::Item => outline.text[first.start..outline.span(first.content).start]
                .replace(|mark: char| mark != '\t', " "),
            _ => String::new(),
        };
        // On a single line, no word of the answer can be read as a flag or a field of the card.
        let words = answer.text.split_whitespace().collect::<Vec<_>>().join(" ").replace('<', "\\<");
        let (item, _) =
            written_item(&Entry { text: words, ..answer.clone() }, Wording::of_text(text, language));
        let (at, end) = (outline.bytes(lines).end, line_end(text));
        let mend = if text[..at].ends_with(['\n', '\r']) { "" } else { end };
        let edit = Edit::insert(at, format!("{mend}{margin}- {item}{end}"));
        Some(FilePatch::edit(&self.file, text.clone(), vec![edit]))
    }
}

struct Written {
    lines: Span,
    at: Option<String>,
    text: String,
}

/// Returns the end of the line at `at` together with what belongs to it.
fn block_end(outline: &Outline, at: usize) -> usize {
    let lines = &outline.lines;
    match lines[at].kind {
        Kind::Heading(_) => outline.trimmed_end(at..outline.next_heading(at)),
        Kind::Item => outline.item_end(at, lines.len()),
        // A list straight under a paragraph is part of it, unless it goes on with the log.
        _ => {
            let is_part = |line: &&Line| {
                let Sentence { is_dated, label, .. } = Sentence::of(line);
                line.is_prose() && !is_dated && Topic::of(&label) == Topic::Anything
            };
            at + 1 + lines[at + 1..].iter().take_while(is_part).count()
        }
    }
}

fn open_questions(outline: &Outline) -> Vec<Written> {
    let (lines, mut open) = (&outline.lines, Vec::<Written>::new());
    // Each of these topics lasts until its line.
    let mut sections: Vec<(Topic, usize)> = Vec::new();
    // This is the latest question's end, and whether that question is the last of `open`.
    let mut latest: Option<(usize, bool)> = None;
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        sections.retain(|(_, end)| at < *end);
        let section = sections.iter().map(|(topic, _)| *topic).max().unwrap_or_default();
        let start = at;
        at += 1;
        if !line.is_prose() && line.level().is_none() {
            continue;
        }
        let sentence = Sentence::of(line);
        let follows =
            latest.take().filter(|(end, _)| lines[*end..start].iter().all(|line| line.kind == Kind::Blank));
        if sentence.is_answer(follows.is_some()) {
            if follows.is_none_or(|(_, is_open)| is_open) {
                open.pop();
            }
            at = outline.item_end(start, lines.len());
            continue;
        }

        let topic = match Topic::of(&sentence.label) {
            Topic::Instructions if line.level().is_none() => Topic::Instructions,
            topic if sentence.value.is_empty() => topic,
            _ if sentence.label.is_empty() => Topic::of(&sentence.whole),
            _ => Topic::Anything,
        };
        if topic != Topic::Anything {
            let end = match line.level() {
                // The card's own title is over everything.
                Some(1) if topic == Topic::Instructions => start,
                Some(level) => outline.section_end(start, level),
                None => block_end(outline, start),
            };
            sections.push((topic, end));
            continue;
        }
        // A quotation or a sub-heading under a heading is a question only if it is worded as one.
        let is_aside = (line.kind == Kind::Quote || line.level().is_some()) && section == Topic::Questions;
        let Some(mut text) = sentence.question(if is_aside { Topic::MaybeQuestions } else { section }) else {
            continue;
        };
        at = block_end(outline, start);
        let mut is_settled = sentence.is_struck_off || sentence.has_answer();
        for below in lines[start + 1..at].iter().filter(|below| below.is_prose()) {
            let part = Sentence::of(below);
            is_settled |= part.is_answer(true) || below.kind == Kind::Quote && line.kind != Kind::Quote;
            if !part.value.is_empty() {
                text += &format!("\n{}", part.whole);
            }
        }
        latest = Some((at, !is_settled));
        if !is_settled {
            let time =
                time_within(line.content).filter(|time| sentence.is_dated || sentence.label.contains(time));
            open.push(Written { lines: start..at, at: time.map(str::to_owned), text });
        }
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::EntryKind;

    fn questions(text: &str) -> Vec<RoleQuestion> {
        RoleQuestion::all_in(text, &"web".into(), &"web.md".into(), 1)
    }

    const ASKED: [(&str, &str); 19] = [
        ("- 2026-03-02 14:30 100 元还是 200 元？", "100 元还是 200 元？"),
        ("- 03-02 14:30 做完了。请问用哪个？先按甲做。", "做完了。请问用哪个？先按甲做。"),
        ("- ❓【提问】用哪个币种", "用哪个币种"),
        ("Q1: euros?\nA1: yes\n\nQ2: cents?", "cents?"),
        ("- 问题: 用哪个币种？", "用哪个币种？"),
        ("Question: which currency", "which currency"),
        (
            "- **Question:** I need the key for staging\r\n- 2026-03-02 went on\r\n",
            "I need the key for staging",
        ),
        ("- 2026-03-02 14:30 请问 PM：要支持退款吗？", "要支持退款吗？"),
        ("- [2026-03-02 14:30] T201 問題：是否保留旧接口", "T201 是否保留旧接口"),
        ("- 提问（web，2026-03-02 14:30）：用哪个？\n  - 选项: 甲\n  - 答复:", "用哪个？\n选项: 甲"),
        ("- 14:30 T102 is done. @PM may I start T103?", "T102 is done. @PM may I start T103?"),
        ("## 问题\n\n- 登录页返回 500\n- 手机号必填吗\n\n## 工作记录\n- 为什么慢？", "手机号必填吗"),
        ("## Questions\n\nWrite them here.\n\n1. Euros or dollars?", "Euros or dollars?"),
        ("## 需要 PM 决定\n- 币种\n- 2026-03-02 14:30 T201 已完成", "币种"),
        ("## Questions\n### Which port?\nBoth are taken.\n", "Which port?\nBoth are taken."),
        ("**需要 PM 决定**\n- [x] 配色\n- [ ] 币种", "币种"),
        ("- 问题:\n  - 用哪个币种？", "用哪个币种？"),
        ("- Question: one?\n- Question: two?\n- Answer: yes", "one?"),
        ("- Question: one?\n- Question: two? → no\n- Answer: no", "one?"),
    ];

    #[test]
    fn a_question_is_found_in_each_way_that_it_is_written() {
        for (card, wanted) in ASKED {
            let found: Vec<String> = questions(card).into_iter().map(|question| question.text).collect();
            assert_eq!(found, [wanted], "{card}");
        }
    }

    #[test]
    fn duties_templates_defects_and_settled_questions_ask_nothing() {
        for card in [
            "- 问题:\n- 提问: 无\n- Question: none (so far)\n- Questions: …\n- Question: <text>?\n- 问题: xxx？",
            "- 职责: 回答读者的问题，拿不准就请问 PM：可以吗？\n- 提问: 有问题写在这里",
            "## Duties\n- Question: is it tested?\n## 模板\n- 问题: 用哪个？",
            "- 问题: 登录页返回 500\n- 2026-03-02 14:30 问题：GET /a?b=1 太慢\n- 为什么慢？",
            "## 需要 PM 决定\n\n（暂无）\n\n> 每行一条\n\n<!-- 币种？ -->\n```\n- 问题: 币种？\n```",
            "- 问题: 币种？\n  - 答复: 人民币\n- Q: which?\n- A: this\n- 问题: 配色？（已解决）\n- ~~问题: 字体？~~",
            "- 问题: 币种？ 答：人民币\n- 问题: 配色？\n  > 蓝色\n- Question: port?\n  - PM: 80",
            "- 2026-03-02 请问 PM：币种？\n- 2026-03-02 T201 已完成\n- 2026-03-03 PM 答复：人民币",
        ] {
            assert_eq!(questions(card), [], "{card}");
        }
    }

    #[test]
    fn an_answer_adds_one_line_which_settles_its_question_and_asks_none() {
        let text = "Euros.\n\nSTOP_NOW: no\n- Question: @PM why?".into();
        let answer = Entry { kind: EntryKind::Answer, by: Some(RoleName::pm()), at: None, text };
        for ((card, _), language) in ASKED.iter().zip([Language::English, Language::Chinese].iter().cycle()) {
            let result =
                questions(card)[0].plan_answer(&(*card).into(), &answer, *language).unwrap().result();
            assert_eq!(questions(&result), [], "{result}");
            assert_eq!(result.lines().count(), card.lines().count() + 1, "{result}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_question_that_is_found_can_be_answered(
            text in "(\u{feff})?((- |  - |## |> |1\\. )?(问题[:：]|Question: |T1 |14:30 |\\(|答复：|@PM |币种|？|\\?|\\*\\*){0,4}(\n|\r\n)?){0,6}"
        ) {
            let answer = Entry { kind: EntryKind::Answer, by: None, at: None, text: "yes".into() };
            for question in questions(&text) {
                assert!(question.plan_answer(&text.as_str().into(), &answer, Language::English).is_some());
            }
        }
    }
}
