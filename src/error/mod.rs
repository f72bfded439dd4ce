//! The one error type: a cause, a place, and what to do.

mod board;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::Serialize;

pub use self::board::describe_problem;
use crate::board::Place;
use crate::language::Language;
use crate::phrase::{Phrase, phrase};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Failed,
    Usage,
    /// The rules refused the request, or it lost a race.
    Refused,
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<ErrorParts>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErrorParts {
    pub kind: ErrorKind,
    pub cause: Phrase,
    pub place: Option<Place>,
    pub hint: Option<Phrase>,
    #[serde(skip)]
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub fn new(kind: ErrorKind, cause: Phrase) -> Self {
        Self(Box::new(ErrorParts { kind, cause, place: None, hint: None, source: None }))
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

    /// Keeps the lower-level error that led to this one.
    pub fn caused_by(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Gives the cause and the place on one line, and the hint on a second.
    pub fn describe(&self, language: Language) -> String {
        let place = self.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        let hint = self.hint.as_ref().map(|hint| format!("\n{}", hint.get(language))).unwrap_or_default();
        format!("{}{place}{hint}", self.cause.get(language))
    }

    /// Logs that `what` ended with this error. Refusals and stops are ordinary answers, and are logged only on request.
    pub fn log(&self, what: &str) {
        match self.kind {
            ErrorKind::Failed => tracing::error!(target: "helmroom", "{what} failed: {self}"),
            _ => tracing::debug!(target: "helmroom", "{what} was not done: {self}"),
        }
        if let Some(source) = &self.source {
            tracing::debug!(target: "helmroom", "the source of that error: {source:?}");
        }
    }
}

/// Errors are equal when they say the same, so that a lasting failure can be reported once.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.cause, &self.place, &self.hint)
            == (other.kind, &other.cause, &other.place, &other.hint)
    }
}

impl Eq for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(Language::English))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

impl std::ops::Deref for Error {
    type Target = ErrorParts;

    fn deref(&self) -> &ErrorParts {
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
            Error::failed(phrase!("cannot use {path}: {error}", "无法使用 {path}：{error}")).caused_by(error)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn an_error_about_a_file_keeps_its_source() {
        let error = std::fs::read("/no/such/file").about(Path::new("file")).unwrap_err();
        let source = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
        assert_eq!(source.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
    }
}
