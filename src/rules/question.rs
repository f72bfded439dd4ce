//! A question's options and default, which the board holds as the last lines of its text.

use jiff::Timestamp;

use super::moment;
use crate::board::{Entry, EntryKind};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::phrase::{Phrase, phrase, say};
use crate::printable::{self, one_line};

const MOST_OPTIONS: usize = 9;
const OPTION: [&str; 2] = ["Option", "选项"];
const DEFAULT: [&str; 2] = ["Default", "默认"];

/// The first line of a request that only the PM can grant starts and ends with one of these pairs.
const REQUESTS: [(&str, &str); 9] = [
    ("Please block this task", ""),
    ("请求阻塞此任务", ""),
    ("Please split this task", ""),
    ("请求拆分此任务", ""),
    ("请求把此任务拆成", ""),
    ("May I change ", " as follows?"),
    ("可以这样修改 ", " 吗？"),
    ("This needs the PM.", ""),
    ("需要 PM 处理。", ""),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    pub default: Option<String>,
}

/// Returns what follows one of the labels, in a line that a person may have typed.
fn value_after<'a>(line: &'a str, labels: [&str; 2]) -> Option<&'a str> {
    let (label, value) = line.split_once([':', '：'])?;
    let label = label.trim_matches(['-', '*', ' ']);
    let value = value.strip_prefix("**").unwrap_or(value).trim();
    (labels.iter().any(|known| known.eq_ignore_ascii_case(label)) && !value.is_empty()).then_some(value)
}

impl Question {
    /// A request to block or split and an intent have no options, whatever their last lines say. A convention
    /// is a single line.
    pub fn read(written: &str) -> Self {
        let (mut question, mut text) = (Self::default(), written.trim());
        let first = text.lines().next().unwrap_or_default();
        if REQUESTS.iter().any(|(start, end)| first.starts_with(start) && first.ends_with(end)) {
            return Self { text: text.to_owned(), ..question };
        }
        while let Some((before, line)) = text.rsplit_once('\n') {
            if let Some(option) = value_after(line, OPTION) {
                question.options.insert(0, option.to_owned());
            } else if let Some(default) = value_after(line, DEFAULT).filter(|_| question.default.is_none()) {
                question.default = Some(default.to_owned());
            } else {
                break;
            }
            text = before.trim_end();
        }
        Self { text: text.to_owned(), ..question }
    }

    pub fn write(&self, language: Language) -> Result<String> {
        if self.options.len() > MOST_OPTIONS {
            return Err(Error::usage(phrase!(
                "a question takes at most {MOST_OPTIONS} options",
                "一个提问最多有 {MOST_OPTIONS} 个选项"
            )));
        }
        let mut written = self.text.trim().to_owned();
        let options = self.options.iter().map(|option| (OPTION, option));
        for ([english, chinese], value) in
            options.chain(self.default.iter().map(|default| (DEFAULT, default)))
        {
            let value = one_line(value);
            if value.is_empty() {
                return Err(Error::usage(phrase!("an option or the default is empty", "选项或默认答案为空")));
            }
            written += &say!(language, "\n{english}: {value}", "\n{chinese}：{value}");
        }
        Ok(written)
    }

    /// Returns the answers to choose from. A default that is no option comes last.
    pub fn choices(&self) -> Vec<&String> {
        self.options
            .iter()
            .chain(self.default.iter().filter(|default| !self.options.contains(default)))
            .collect()
    }
}

pub fn default_due(at: Timestamp, now: Timestamp) -> Phrase {
    if at <= now {
        return phrase!(
            "the default is due, and is taken once the team runs",
            "已到采用默认答案的时间，团队运行后即采用"
        );
    }
    let time = moment::label(at, now);
    phrase!("helmroom takes the default at {time}", "helmroom 将在 {time} 采用默认答案")
}

/// Returns how an answer starts that is meant for this question alone, among several on one task.
pub fn reply_prefix(question: &Entry, language: Language) -> String {
    let headline = printable::headline(&question.text);
    say!(language, "On “{headline}”: ", "关于“{headline}”：")
}

/// Tells whether the entry answers this question alone.
pub fn is_reply_to(entry: &Entry, question: &Entry) -> bool {
    (entry.kind, question.kind) == (EntryKind::Answer, EntryKind::Question)
        && Language::ALL.into_iter().any(|language| entry.text.starts_with(&reply_prefix(question, language)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_reads_back_as_it_was_asked_in_both_languages() {
        let question = Question {
            text: "Which one?\nOption: is a word here\nChoose.".into(),
            options: vec!["EUR: euros".into(), "人民币".into()],
            default: Some("neither".into()),
        };
        for language in Language::ALL {
            assert_eq!(Question::read(&question.write(language).unwrap()), question);
        }
        assert_eq!(question.choices(), ["EUR: euros", "人民币", "neither"]);
    }

    #[test]
    fn options_typed_by_hand_are_read_but_a_numbered_list_is_not() {
        let typed = Question::read("Which?\n\n- **option:** a\n- 选项: b\n- default：b");
        assert_eq!((typed.text.as_str(), typed.choices().len()), ("Which?", 2));
        assert!(Question::read("Two things:\n1. Why?\n2. When?").options.is_empty());
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("question.rs"), |text| {
            Question::read(text).choices();
        });
    }
}
