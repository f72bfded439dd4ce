//! The one error type: a cause, a place, and what to do.

use std::fmt::Write;
use std::path::Path;

use crate::board::{Language, Place};
use crate::phrase::{Phrase, phrase};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Failed,
    Usage,
    /// Refused by the rules, or a race lost.
    Refused,
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    pub kind: ErrorKind,
    pub cause: Phrase,
    pub place: Option<Place>,
    pub hint: Option<Phrase>,
}

impl Error {
    pub fn new(kind: ErrorKind, cause: Phrase) -> Self {
        Self(Box::new(Parts { kind, cause, place: None, hint: None }))
    }

    pub fn failed(cause: Phrase) -> Self {
        Self::new(ErrorKind::Failed, cause)
    }

    pub fn usage(cause: Phrase) -> Self {
        Self::new(ErrorKind::Usage, cause)
    }

    pub fn refused(cause: Phrase) -> Self {
        Self::new(ErrorKind::Refused, cause)
    }

    pub fn at(mut self, place: &Place) -> Self {
        self.0.place = Some(place.clone());
        self
    }

    pub fn hint(mut self, hint: Phrase) -> Self {
        self.0.hint = Some(hint);
        self
    }

    /// Cause and place on one line, and the hint on a second.
    pub fn describe(&self, language: Language) -> String {
        let mut text = self.cause.get(language).to_owned();
        if let Some(place) = &self.place {
            let _ = write!(text, " ({place})");
        }
        if let Some(hint) = &self.hint {
            let _ = write!(text, "\n{}", hint.get(language));
        }
        text
    }
}

impl std::ops::Deref for Error {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// Names the file that an I/O error is about.
pub trait AboutFile<T> {
    fn about(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> AboutFile<T> for Result<T, E> {
    fn about(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let (path, error) = (path.display(), error.into());
            Error::failed(phrase!("cannot use {path}: {error}", "无法使用 {path}：{error}"))
        })
    }
}
