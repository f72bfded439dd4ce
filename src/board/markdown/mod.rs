//! The pieces that boards of every shape are written in.

pub mod body;
pub mod field;
pub mod front_matter;
pub mod head;
pub mod history;
pub mod inline;
pub mod line_end;
pub mod outline;
pub mod paths;
pub mod prose;
pub mod value;

pub type Span = std::ops::Range<usize>;

/// Returns the position in `text` of `part`, which must be a slice of it.
pub fn span_of(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr().saturating_sub(text.as_ptr().addr()).min(text.len());
    start..(start + part.len()).min(text.len())
}
