//! The PM's own rules for reading a board, which beat every guess.

use super::markdown::inline::{before_brackets, checkbox, plain};
use super::markdown::outline::{Declared, Kind, Line, Outline, after_bullet};
use super::shape::label;
use super::status::Statuses;
use super::vocabulary::is_letter;
use super::{State, Tasks};

pub(super) const LINE_MARKER: &str = "line:";
pub(super) const NUMBER: &str = "{n}";
pub(super) const WITHIN: &str = " > ";
/// Only this many characters at the start of a line are compared.
const LONGEST_COMPARED: usize = 300;

/// The `statuses` and `read` of `helmroom.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadingRules {
    pub statuses: Statuses,
    pub tasks: Vec<LinePattern>,
    pub ignore: Vec<LinePattern>,
}

/// One entry of `statuses` or `read`, as it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Tasks(String),
    Ignore(String),
    Status(String, State),
}

impl Rule {
    /// Returns the rule's pattern or word.
    pub fn subject(&self) -> &str {
        match self {
            Self::Tasks(subject) | Self::Ignore(subject) | Self::Status(subject, _) => subject,
        }
    }

    /// Tells whether both rules speak of the same lines or the same word, so that only one can hold.
    pub fn overlaps(&self, other: &Self) -> bool {
        matches!(self, Self::Status(..)) == matches!(other, Self::Status(..))
            && comparable(self.subject()) == comparable(other.subject())
    }
}

/// A line as it is written, such as `## Job *` or `Ideas > - *`. `*` is any text, and `{n}` any number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinePattern {
    /// The line must be under a heading or label that matches this.
    within: Option<Box<LinePattern>>,
    marker: Marker,
    words: String,
    written: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Marker {
    /// A heading of any level matches, and so does a label.
    None,
    Heading(usize),
    Bullet,
    Number,
    Box,
    Table,
    /// The line has no Markdown marker, or is in a fenced block.
    Line,
}

fn comparable(text: &str) -> String {
    let start: String = text.chars().take(LONGEST_COMPARED).collect();
    start.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

pub(super) fn names_files(pattern: &str) -> bool {
    pattern.to_lowercase().ends_with(".md") || pattern.ends_with('/')
}

fn matches_glob(pattern: &str, text: &str) -> bool {
    // Each position is one in the text up to which the pattern has matched so far.
    let (mut positions, mut rest) = (vec![0], pattern);
    while let (Some(next), Some(&first)) = (rest.chars().next(), positions.first()) {
        let step = if rest.starts_with(NUMBER) { NUMBER.len() } else { next.len_utf8() };
        let after = |at: usize| match next {
            '{' if step > 1 => {
                Some(text[at..].bytes().take_while(u8::is_ascii_digit).count()).filter(|n| *n > 0)
            }
            _ => text[at..].starts_with(next).then_some(step),
        };
        positions = match next {
            '*' => (first..=text.len()).filter(|at| text.is_char_boundary(*at)).collect(),
            _ => positions.iter().filter_map(|at| Some(at + after(*at)?)).collect(),
        };
        rest = &rest[step..];
    }
    positions.contains(&text.len())
}

/// Returns a line's words without their emphasis and their box, whichever encloses the other.
pub(super) fn unboxed(text: &str) -> String {
    let text = plain(checkbox(text).map_or(text, |(_, rest)| rest));
    checkbox(&text).map_or(&*text, |(_, rest)| rest).to_owned()
}

pub(super) fn is_numbered(line: &Line) -> bool {
    line.raw.trim_start().starts_with(|first: char| first.is_ascii_digit())
}

impl From<&str> for LinePattern {
    fn from(written: &str) -> Self {
        let written = written.trim();
        if let Some((section, line)) = written.split_once(WITHIN) {
            let inner = Self::from(line);
            if inner.marker != Marker::None {
                return Self {
                    within: Some(Self::from(section).into()),
                    written: written.to_owned(),
                    ..inner
                };
            }
        }
        let title = written.trim_start_matches('#');
        let (marker, words) = if let Some(words) = written.strip_prefix(LINE_MARKER) {
            (Marker::Line, words)
        } else if title.len() < written.len() && title.starts_with(' ') {
            (Marker::Heading(written.len() - title.len()), title)
        } else if written.starts_with('|') {
            (Marker::Table, written)
        } else {
            match after_bullet(written).filter(|rest| !rest.is_empty() && !written.starts_with('*')) {
                Some(rest) if let Some((_, words)) = checkbox(rest) => (Marker::Box, words),
                Some(rest) if written.starts_with(['-', '+']) => (Marker::Bullet, rest),
                Some(rest) => (Marker::Number, rest),
                None => (Marker::None, written),
            }
        };
        Self { within: None, marker, words: comparable(words), written: written.to_owned() }
    }
}

impl LinePattern {
    /// A mark, a number or a remark that the pattern leaves out does not keep a line from matching.
    fn matches_words(&self, text: &str) -> bool {
        let whole = comparable(&unboxed(text));
        let unmarked = whole.trim_start_matches(|mark| !is_letter(mark) && mark != '[');
        let unnumbered = unmarked.trim_start_matches(|mark: char| !mark.is_alphabetic());
        [&*whole, unmarked, unnumbered].into_iter().any(|text| {
            let bare = before_brackets(text).trim_end_matches(|mark| !is_letter(mark));
            matches_glob(&self.words, text) || matches_glob(&self.words, bare)
        })
    }

    fn matches(&self, line: &Line) -> bool {
        let is_item = |has_box| line.kind == Kind::Item && checkbox(line.content).is_some() == has_box;
        let is_of_kind = match self.marker {
            Marker::None if let Some(label) = label(line) => return self.matches_words(label),
            Marker::None => line.level().is_some(),
            Marker::Heading(level) => line.level() == Some(level),
            Marker::Box => is_item(true),
            Marker::Bullet => is_item(false) && !is_numbered(line),
            Marker::Number => is_item(false) && is_numbered(line),
            Marker::Table => line.kind == Kind::Header,
            Marker::Line => line.content == line.raw.trim(),
        };
        // `1. Notes` reads like an item, and may as well name a numbered heading.
        let names_heading =
            self.marker == Marker::Number && line.level().is_some() && !self.words.contains('*');
        (is_of_kind || names_heading) && self.matches_words(line.content)
    }

    fn matches_below(&self, line: &Line, above: &[(usize, &Line)]) -> bool {
        self.matches(line)
            && self.within.as_ref().is_none_or(|section| above.iter().any(|(_, line)| section.matches(line)))
    }
}

impl ReadingRules {
    /// Whether `ignore` names the file, as in `*-notes.md`, or a folder above it, as in `drafts/`.
    pub(super) fn ignores_file(&self, file: &super::RepoPath) -> bool {
        self.ignore.iter().any(|LinePattern { words, .. }| {
            let below = if words.ends_with('/') { "*" } else { "" };
            names_files(words)
                && matches_glob(&format!("*/{words}{below}"), &format!("/{file}").to_lowercase())
        })
    }

    /// Splits a title that starts as a rule such as `## Job {n}*` says, around its number.
    pub(super) fn around_number<'t>(&self, title: &'t str) -> Option<(&'t str, u64, &'t str)> {
        let (lead, rest) = title.split_at(title.find(|it: char| it.is_ascii_digit()).filter(|at| *at > 0)?);
        let after = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let start = lead.to_lowercase() + NUMBER;
        let number = rest[..rest.len() - after.len()].parse().ok()?;
        self.tasks.iter().any(|pattern| pattern.words.starts_with(&start)).then_some((lead, number, after))
    }

    /// Returns a new task's title with the next number before it, where a rule names the tasks by their numbers.
    pub(super) fn numbered_title(&self, title: &str, tasks: &Tasks) -> Option<String> {
        let numbered = tasks.iter().filter_map(|task| self.around_number(&task.title));
        let (lead, number, after) = numbered.max_by_key(|(_, number, _)| *number)?;
        let gap = after.find(is_letter).filter(|at| *at > 0).map_or(" ", |at| &after[..at]);
        let next = number.checked_add(1)?;
        self.around_number(title).is_none().then(|| format!("{lead}{next}{gap}{title}"))
    }

    pub fn list(&self) -> Vec<Rule> {
        let tasks = self.tasks.iter().map(|pattern| Rule::Tasks(pattern.written.clone()));
        let ignore = self.ignore.iter().map(|pattern| Rule::Ignore(pattern.written.clone()));
        let statuses = self.statuses.iter().map(|(word, state)| Rule::Status(word.clone(), *state));
        tasks.chain(ignore).chain(statuses).collect()
    }

    /// Returns the outline of a page of many tasks, with the lines marked that these rules name.
    pub(super) fn outline<'t>(&self, text: &'t str) -> Outline<'t> {
        let unmarked: Vec<_> = self.tasks.iter().filter(|pattern| pattern.marker == Marker::Line).collect();
        let starts_task = |line: &str| unmarked.iter().any(|pattern| pattern.matches_words(line));
        let mut outline = Outline::with_headings(text, (!unmarked.is_empty()).then_some(&starts_task));
        if self.tasks.is_empty() && self.ignore.is_empty() {
            return outline;
        }
        let (mut above, mut ignored_until): (Vec<(usize, &Line)>, _) = (Vec::new(), 0);
        let mut declared = Vec::with_capacity(outline.lines.len());
        for (at, line) in outline.lines.iter().enumerate() {
            let level = line.level().or(label(line).map(|_| usize::MAX));
            above.retain(|(outer, _)| level.is_none_or(|level| *outer < level));
            let is_named =
                |patterns: &[LinePattern]| patterns.iter().any(|it| it.matches_below(line, &above));
            if at >= ignored_until && line.kind != Kind::Blank && is_named(&self.ignore) {
                ignored_until = block_end(&outline, at);
            }
            declared.push(match line.kind {
                _ if at < ignored_until => Declared::Ignored,
                Kind::Heading(_) | Kind::Item | Kind::Header if is_named(&self.tasks) => Declared::Task,
                _ => Declared::Nothing,
            });
            above.extend(level.map(|level| (level, line)));
        }
        outline.declared = declared;
        outline
    }
}

/// Returns the end of the section, item, table or block that starts at `at`.
fn block_end(outline: &Outline, at: usize) -> usize {
    let (lines, line) = (&outline.lines, &outline.lines[at]);
    let until = |ends: &dyn Fn(&Line) -> bool| (at + 1..lines.len()).find(|next| ends(&lines[*next]));
    let end = match line.kind {
        Kind::Heading(level) => Some(outline.section_end(at, level)),
        Kind::Item => Some(outline.item_end(at, lines.len())),
        Kind::Header => until(&|next| !matches!(next.kind, Kind::Divider | Kind::Row)),
        _ if label(line).is_some() => until(&|next| next.level().is_some() || label(next).is_some()),
        _ => Some(at + 1),
    };
    end.unwrap_or(lines.len())
}

impl FromIterator<Rule> for ReadingRules {
    fn from_iter<Rules: IntoIterator<Item = Rule>>(rules: Rules) -> Self {
        let mut all = Self::default();
        for rule in rules {
            match rule {
                Rule::Tasks(pattern) => all.tasks.push(pattern.as_str().into()),
                Rule::Ignore(pattern) => all.ignore.push(pattern.as_str().into()),
                Rule::Status(word, state) => _ = all.statuses.insert(word, state),
            }
        }
        all
    }
}
