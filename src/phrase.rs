//! Holds words for people in both languages, so that only a front end has to know which is wanted.

use crate::language::Language;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Phrase {
    pub english: String,
    pub chinese: String,
}

impl Phrase {
    /// Wraps text that has no translation, such as what git said.
    pub fn verbatim(text: impl Into<String>) -> Self {
        let english = text.into();
        Self { chinese: english.clone(), english }
    }

    pub fn get(&self, language: Language) -> &str {
        language.pick(&self.english, &self.chinese)
    }

    /// Builds a phrase from parts that depend on the language themselves.
    pub fn from_fn(word: impl Fn(Language) -> String) -> Self {
        Self { english: word(Language::English), chinese: word(Language::Chinese) }
    }

    /// Puts the phrases one after another, with an English and a Chinese separator.
    pub fn joined<'a>(phrases: impl IntoIterator<Item = &'a Self>, english: &str, chinese: &str) -> Self {
        let (in_english, in_chinese): (Vec<&str>, Vec<&str>) =
            phrases.into_iter().map(|phrase| (phrase.english.as_str(), phrase.chinese.as_str())).unzip();
        Self { english: in_english.join(english), chinese: in_chinese.join(chinese) }
    }
}

/// Builds a [`Phrase`] from an English and a Chinese format string.
macro_rules! phrase {
    ($english:literal, $chinese:literal $(, $argument:expr)* $(,)?) => {
        $crate::phrase::Phrase {
            english: format!($english $(, $argument)*),
            chinese: format!($chinese $(, $argument)*),
        }
    };
}

/// Formats the one of two format strings that `language` calls for.
macro_rules! say {
    ($language:expr, $english:literal, $chinese:literal $(, $argument:expr)* $(,)?) => {
        match $language {
            $crate::language::Language::English => format!($english $(, $argument)*),
            $crate::language::Language::Chinese => format!($chinese $(, $argument)*),
        }
    };
}

pub(crate) use {phrase, say};

pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Returns the ending of an English noun that follows `count`.
pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Says each line once, with a count where it comes several times in a row.
pub fn without_repeats(lines: impl IntoIterator<Item = String>, language: Language) -> Vec<String> {
    let lines: Vec<String> = lines.into_iter().collect();
    let once = |same: &[String]| match same.len() {
        1 => same[0].clone(),
        count => say!(language, "{} ({count} times)", "{}（{count} 次）", same[0]),
    };
    lines.chunk_by(String::eq).map(once).collect()
}
