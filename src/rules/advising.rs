//! The reports that a coordinator sends, and that an owner sends when it must plan first. A model
//! reads the doc comments on their fields.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Advice;
use super::faults::{Faults, tidy};
use super::paths::is_inside;
use super::planning::{Breakdown, Document, PlannedTask};
use crate::error::{ErrorKind, Result};
use crate::language::Language;
use crate::phrase::{listed, phrase, say};
use crate::printable::one_line;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdviceReport {
    pub choice: Choice,
    /// For `approach`, what to do instead. For the others, why.
    #[serde(default)]
    pub text: String,
    /// For `split`: the parts.
    #[serde(default)]
    pub tasks: Vec<PlannedTask>,
    /// For `split`: interfaces that the parts build against.
    #[serde(default)]
    pub documents: Vec<Document>,
    /// For `pm`: what failed.
    #[serde(default)]
    pub failed: String,
    /// For `pm`: what was tried.
    #[serde(default)]
    pub tried: String,
    /// For `pm`: what to look at.
    #[serde(default)]
    pub look_at: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    #[default]
    Approach,
    #[serde(alias = "stronger-model")]
    StrongerModel,
    Split,
    Pm,
}

impl AdviceReport {
    pub fn advice(&self, language: Language) -> Result<Advice> {
        let mut faults = Faults::default();
        if self.choice != Choice::Split && !(self.tasks.is_empty() && self.documents.is_empty()) {
            faults.add(phrase!(
                "`tasks` and `documents` belong to the choice `split`",
                "`tasks` 和 `documents` 只用于 `split`"
            ));
        }
        let for_pm = [("failed", &self.failed), ("tried", &self.tried), ("look_at", &self.look_at)];
        for (field, _) in for_pm.iter().filter(|(_, text)| self.choice != Choice::Pm && !text.is_empty()) {
            faults.add(phrase!("`{field}` belongs to the choice `pm`", "`{field}` 只用于 `pm`"));
        }
        let advice = match self.choice {
            Choice::Approach => Advice::Approach(faults.required("text", &self.text)),
            Choice::StrongerModel => Advice::StrongerModel,
            Choice::Split => Advice::Split,
            Choice::Pm => {
                let ([failed, tried, look_at], why) =
                    (for_pm.map(|(field, text)| faults.required(field, text)), &self.text);
                Advice::Pm(tidy(&say!(
                    language,
                    "What failed: {failed}\nWhat was tried: {tried}\nWhat to look at: {look_at}\n{why}",
                    "失败之处：{failed}\n已尝试：{tried}\n请查看：{look_at}\n{why}"
                )))
            }
        };
        faults.into_result(ErrorKind::Usage).map(|()| advice)
    }

    pub fn breakdown(&self) -> Breakdown {
        Breakdown { summary: self.text.clone(), tasks: self.tasks.clone(), documents: self.documents.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    /// Every file that you would add, change or remove.
    pub files: Vec<String>,
    /// What you would change in them.
    pub changes: String,
}

impl Intent {
    /// Returns the question that the PM reads.
    pub fn question(&self, language: Language) -> Result<String> {
        let mut faults = Faults::default();
        let files = self.files.iter().map(|file| one_line(file)).filter(|file| !file.is_empty());
        for path in files.clone().filter(|path| !is_inside(path)) {
            faults.add(phrase!(
                "{path} is not a path from the repository's root",
                "{path} 不是从仓库根目录算起的路径"
            ));
        }
        let (files, changes) =
            (faults.required("files", &listed(files)), faults.required("changes", &self.changes));
        faults.into_result(ErrorKind::Usage)?;
        Ok(say!(
            language,
            "May I change {files} as follows?\n{changes}",
            "可以这样修改 {files} 吗？\n{changes}"
        ))
    }
}
