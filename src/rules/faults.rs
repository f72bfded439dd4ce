//! Collects all that is wrong with a report, so that one more try can put it right.

use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Result};
use crate::phrase::{Phrase, phrase};

#[derive(Default)]
pub struct Faults(Vec<Phrase>);

impl Faults {
    pub fn add(&mut self, fault: Phrase) {
        self.0.push(fault);
    }

    /// Returns the tidied text, and adds a fault if it is empty.
    pub fn required(&mut self, field: &str, text: &str) -> String {
        let text = tidy(text);
        if text.is_empty() {
            self.add(phrase!("`{field}` is empty", "`{field}` 为空"));
        }
        text
    }

    pub fn into_result(self, kind: ErrorKind) -> Result<()> {
        let cause = match self.0.as_slice() {
            [] => return Ok(()),
            [only] => only.clone(),
            several => Phrase::from_fn(|language| {
                let head = language.pick("the report has several faults:", "汇报有几处问题：");
                several
                    .iter()
                    .fold(head.to_owned(), |text, fault| format!("{text}\n- {}", fault.get(language)))
            }),
        };
        Err(Error::new(kind, cause).hint(phrase!(
            "Nothing was written. Correct it and send it again.",
            "未写入任何内容。请改正后重新发送。"
        )))
    }
}

/// Reads a report, or names the field that does not fit its schema.
pub fn parse<R: DeserializeOwned>(report: serde_json::Value) -> Result<R> {
    // Serde would take a list for an object's fields in order.
    if !report.is_object() {
        return Err(Error::usage(phrase!("the report must be a JSON object", "汇报须是一个 JSON 对象")));
    }
    serde_path_to_error::deserialize(report).map_err(|error| {
        Error::usage(match (error.path().to_string(), error.inner()) {
            (path, why) if path == "." => phrase!("wrong fields: {why}", "字段有误：{why}"),
            (path, why) => phrase!("`{path}` is wrong: {why}", "`{path}` 有误：{why}"),
        })
    })
}

/// Removes blanks around the text and at the ends of its lines, since Markdown does not keep them.
pub fn tidy(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}
