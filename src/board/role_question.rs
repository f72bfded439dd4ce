//! The questions that a role has written by hand on its card or in its log, and the answers under them.

use std::sync::Arc;

use super::markdown::Span;
use super::markdown::history::{starts_with_date, time_within, written_item};
use super::markdown::inline::{before_brackets, checkbox, leading_group, plain, trailing_group, unstruck};
use super::markdown::line_end::line_end;
use super::markdown::outline::{Kind, Line, Outline};
use super::vocabulary::{Group, LONGEST_WORD, Meanings, is_letter, normalise, says_nothing};
use super::{Edit, Entry, EntryKind, FilePatch, RepoPath, RoleName};
use crate::language::Language;

const QUESTION_MARKS: [char; 2] = ['?', '？'];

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
        let (item, _) = written_item(&Entry { text: words, ..answer.clone() }, language);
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

/// What a label or a heading says of the text that it is over.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    #[default]
    Anything,
    MaybeQuestions,
    Questions,
    /// Duties, rules and examples ask nothing, however they are worded.
    Instructions,
}

impl Topic {
    fn of(label: &str) -> Self {
        let meanings = Meanings::of(before_brackets(label));
        if meanings.include(Group::Asking) {
            Self::Questions
        } else if meanings.include(Group::MaybeAsking) {
            Self::MaybeQuestions
        } else if meanings.role_key().is_some() || meanings.include(Group::Example) {
            Self::Instructions
        } else {
            Self::Anything
        }
    }
}

/// A line without its date and its decoration, split at the colon of its label.
struct Sentence {
    is_dated: bool,
    is_struck_off: bool,
    /// These are the IDs of tasks that stand before the label.
    subject: String,
    label: String,
    value: String,
    whole: String,
}

impl Sentence {
    fn of(line: &Line) -> Self {
        let (mark, content) = checkbox(line.content).unwrap_or((" ", line.content));
        let text = plain(&unstruck(content));
        let undated = text.trim_start_matches(|mark: char| !is_letter(mark) && !"@<{(（_".contains(mark));
        let is_dated = starts_with_date(undated) || undated.get(2..3) == Some(":");
        let is_of_time = |mark: char| is_dated && (mark.is_ascii_digit() || " -:/]：—".contains(mark));
        let whole = undated.trim_start_matches(is_of_time);
        let is_id = |word: &&str| word.is_ascii() && word.contains(|mark: char| mark.is_ascii_digit());
        let ids = whole.split_inclusive(' ').take_while(is_id).filter(|word| !word.contains(['(', ':']));
        let (subject, rest) = whole.split_at(whole.floor_char_boundary(ids.map(str::len).sum()));
        let (label, value) = split_at_colon(rest).unwrap_or(("", rest));
        let is_settled = |remark: &str| Group::Answered.has(remark);
        let is_struck_off = !mark.trim().is_empty()
            || content.starts_with(['✅', '✔', '✓'])
            || [label, value].iter().any(|part| {
                leading_group(part).is_some_and(|(remark, _)| is_settled(remark))
                    || trailing_group(part).is_some_and(|(_, remark)| is_settled(remark))
            });
        let [subject, label, value, whole] = [subject, label, value, whole].map(str::to_owned);
        Self { is_dated, is_struck_off, subject, label, value, whole }
    }

    fn is_answer(&self, follows_question: bool) -> bool {
        let meanings = Meanings::of(before_brackets(&self.label));
        let is_labelled = meanings.entry() == Some(EntryKind::Answer)
            || meanings.include(Group::Answered)
            || follows_question
                && meanings.include(Group::MaybeAnswer)
                && !self.value.ends_with(QUESTION_MARKS);
        is_labelled && !is_blank(&self.value)
    }

    /// Tells whether an answer was added to the question's own line.
    fn has_answer(&self) -> bool {
        let Some((_, after)) = self.value.rsplit_once(QUESTION_MARKS) else { return false };
        let is_answer = |(label, _)| {
            [Group::Entry(EntryKind::Answer), Group::Answered, Group::MaybeAnswer]
                .iter()
                .any(|group| group.has(label))
        };
        ["→", "->", "=>"].iter().any(|arrow| after.trim_start().starts_with(arrow))
            || Group::Answered.has(after)
            || after.split_once([':', '：']).is_some_and(is_answer)
    }

    /// Returns the question that this asks, where it stands under `section`.
    fn question(&self, section: Topic) -> Option<String> {
        let own = Topic::of(&self.label);
        let text = if own == Topic::Anything { &self.whole[self.subject.len()..] } else { &self.value };
        let words = normalise(text);
        // A log goes on at the end of its file, under whatever heading is last.
        let section = if self.is_dated { section.min(Topic::MaybeQuestions) } else { section };
        let has_mark = text.trim_end_matches(['*', '_', ' ']).ends_with(QUESTION_MARKS);
        let is_asked = match own.max(section) {
            Topic::Instructions => false,
            Topic::Anything => {
                let is_addressed = ["@PM", "@pm", "PM,", "PM，"].iter().any(|name| text.contains(name));
                has_mark && (is_addressed || has_phrase(Group::Addressing, &words))
            }
            _ if has_mark => true,
            _ if has_phrase(Group::Instruction, &words) && !self.is_dated => false,
            Topic::Questions => true,
            Topic::MaybeQuestions => has_sentence_mark(text) || is_interrogative(&words),
        };
        (is_asked && !is_blank(text)).then(|| format!("{}{text}", self.subject))
    }
}

/// Splits at the first colon that is not within brackets, if that is near the start.
fn split_at_colon(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    for (at, mark) in text.char_indices().take_while(|(at, _)| *at <= LONGEST_WORD) {
        match mark {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            ':' | '：' if depth == 0 => {
                return Some((text[..at].trim(), text[at + mark.len_utf8()..].trim()));
            }
            _ => {}
        }
    }
    None
}

/// Tells whether a question mark ends a sentence of the text, as that of an address does not.
fn has_sentence_mark(text: &str) -> bool {
    text.contains('？') || text.contains("? ")
}

fn has_phrase(group: Group, words: &str) -> bool {
    let spaced = format!(" {words} ");
    let occurs = |phrase: &&str| {
        if phrase.is_ascii() { spaced.contains(&format!(" {phrase} ")) } else { words.contains(phrase) }
    };
    group.words().iter().any(occurs)
}

fn is_interrogative(words: &str) -> bool {
    let fits = |phrase: &&str| {
        if phrase.is_ascii() { words.starts_with(&format!("{phrase} ")) } else { words.contains(phrase) }
    };
    words.ends_with('吗') || Group::Interrogative.words().iter().any(fits)
}

/// Tells whether a value is empty, or only holds the place of one.
fn is_blank(value: &str) -> bool {
    let value = value.trim_end_matches(QUESTION_MARKS);
    let marks = [('<', '>'), ('{', '}'), ('(', ')'), ('（', '）'), ('_', '_')];
    says_nothing(before_brackets(value)) && !value.starts_with(['(', '（'])
        || normalise(value).bytes().all(|letter| letter == b'x')
        || marks.iter().any(|(open, close)| value.starts_with(*open) && value.ends_with(*close))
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

    fn questions(text: &str) -> Vec<RoleQuestion> {
        RoleQuestion::all_in(text, &"web".into(), &"web.md".into(), 1)
    }

    const ASKED: [(&str, &str); 15] = [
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
