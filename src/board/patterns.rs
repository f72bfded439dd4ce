//! Writes the patterns that could name a line, from the narrowest to the widest.

use super::declared::{LINE_MARKER, NUMBER, WITHIN, is_numbered, unboxed};
use super::markdown::inline::{before_brackets, checkbox, plain};
use super::markdown::outline::{Kind, Line, Outline};
use super::shape::label;
use super::vocabulary::is_letter;

const LONGEST_LEAD: usize = 16;
/// A longer name or line is cut short with `*`.
const LONGEST_WORDS: usize = 60;

fn shortened(words: &str) -> String {
    let start: String = words.replace(WITHIN, " * ").chars().take(LONGEST_WORDS).collect();
    if words.chars().count() > LONGEST_WORDS { start + "*" } else { start }
}

fn words(line: &Line) -> String {
    unboxed(line.content).trim_start_matches(|mark| !is_letter(mark) && mark != '[').to_owned()
}

/// Returns the start that the line shares with its like, as a pattern: `Job {n}` for `Job 12: Sweep`.
pub fn numbered_lead(line: &Line) -> Option<String> {
    let text = words(line);
    let (word, rest) = text.split_at(text.find(|letter: char| letter.is_ascii_digit())?);
    let number = rest.split(|mark: char| !mark.is_ascii_digit() && mark != '.').next()?.trim_end_matches('.');
    let is_lead = word.split_whitespace().count() <= 1
        && word.chars().count() <= LONGEST_LEAD
        && !word.contains(['*', '{']);
    is_lead.then(|| format!("{word}{}", number.split('.').map(|_| NUMBER).collect::<Vec<_>>().join(".")))
}

fn first_word(line: &Line) -> Option<String> {
    let word: String = words(line).chars().take_while(|letter| letter.is_alphabetic()).collect();
    (2..=LONGEST_LEAD).contains(&word.chars().count()).then_some(word)
}

/// Returns what a pattern for this line starts with, or `None` for a line that cannot start a task.
pub fn marker(line: &Line) -> Option<String> {
    Some(match line.kind {
        Kind::Heading(level) if line.raw.trim() != line.content || level < 6 => "#".repeat(level),
        Kind::Item if checkbox(line.content).is_some() => "- [ ]".to_owned(),
        Kind::Item if is_numbered(line) => "1.".to_owned(),
        Kind::Item => "-".to_owned(),
        Kind::Header if line.content.starts_with('|') => {
            shortened(&plain(line.content).split_whitespace().collect::<Vec<_>>().join(" "))
        }
        Kind::Heading(_) | Kind::Text | Kind::Code if line.content.contains(is_letter) => {
            LINE_MARKER.to_owned()
        }
        _ => return None,
    })
}

/// Returns the table's header for a row, and else the line itself.
fn start_of(outline: &Outline, at: usize) -> Option<usize> {
    outline.lines.get(..=at)?.iter().rposition(|line| !matches!(line.kind, Kind::Row | Kind::Divider))
}

fn level(line: &Line) -> Option<usize> {
    line.level().or(label(line).map(|_| usize::MAX - 1))
}

/// Returns the headings and labels that the line is under, the nearest first. A file's only title is none of them.
pub fn sections_above(outline: &Outline, at: usize) -> Vec<usize> {
    let titles = outline.lines.iter().filter(|line| line.level() == Some(1)).count();
    let mut inner = level(&outline.lines[at]).unwrap_or(usize::MAX);
    let mut sections = Vec::new();
    for above in (0..at).rev() {
        if let Some(outer) = level(&outline.lines[above]).filter(|outer| *outer < inner) {
            inner = outer;
            sections.extend((outer > 1 || titles > 1).then_some(above));
        }
    }
    sections
}

/// Returns a heading's or label's name, without the marks, numbers and counts that change with time.
pub fn name(line: &Line) -> Option<String> {
    let text = plain(label(line).unwrap_or(line.content));
    let words = text.trim_start_matches(|mark: char| !mark.is_alphabetic());
    let name = before_brackets(words).trim_end_matches(|mark| !is_letter(mark));
    Some(shortened(if name.is_empty() { text.trim() } else { name })).filter(|name| !name.is_empty())
}

fn in_each_section(outline: &Outline, at: usize, pattern: &str) -> Vec<String> {
    let names = sections_above(outline, at).into_iter().filter_map(|section| name(&outline.lines[section]));
    names.take(3).map(|name| format!("{name}{WITHIN}{pattern}")).collect()
}

/// Returns the patterns for the lines like the one at `at`.
pub fn like(outline: &Outline, at: usize) -> Vec<String> {
    let Some(at) = start_of(outline, at) else { return Vec::new() };
    let line = &outline.lines[at];
    let Some(start) = marker(line) else { return Vec::new() };
    if line.kind == Kind::Header {
        return [vec![start.clone()], in_each_section(outline, at, &start)].concat();
    }
    // A start that no other line has says nothing of the line's like.
    let shared = |lead_of: fn(&Line) -> Option<String>| {
        let others = outline.lines.iter().filter(|other| other.kind == line.kind);
        lead_of(line).filter(|lead| others.filter_map(lead_of).filter(|other| other == lead).nth(1).is_some())
    };
    let numbered = if start == LINE_MARKER { numbered_lead(line) } else { shared(numbered_lead) };
    let leads = [numbered, shared(first_word)];
    let [numbered, worded] = leads.map(|lead| Vec::from_iter(lead.map(|lead| format!("{start} {lead}*"))));
    if start == LINE_MARKER {
        return [numbered, worded].concat();
    }
    let any = format!("{start} *");
    [numbered, in_each_section(outline, at, &any), worded, vec![any]].concat()
}

/// Returns the pattern for this line alone.
pub fn exactly(line: &Line) -> Option<String> {
    let start = marker(line).filter(|_| line.kind != Kind::Header)?;
    let words = if line.level().is_some() { name(line)? } else { shortened(&words(line)) };
    (!words.is_empty()).then(|| format!("{start} {words}"))
}

/// Returns the patterns that would leave out the line at `at`: by its section, by itself, and with its like.
pub fn leaving_out(outline: &Outline, at: usize) -> Vec<String> {
    let Some(at) = start_of(outline, at) else { return Vec::new() };
    let line = &outline.lines[at];
    let mut sections = sections_above(outline, at);
    let is_section = level(line).is_some();
    sections.splice(..0, is_section.then_some(at));
    let mut patterns: Vec<String> =
        sections.iter().take(2).filter_map(|section| name(&outline.lines[*section])).collect();
    // Several sections may have one name.
    if let Some(&nearest) = sections.first()
        && let Some((level, name)) = outline.lines[nearest].level().zip(name(&outline.lines[nearest]))
    {
        let heading = format!("{} {name}", "#".repeat(level));
        patterns.splice(1..1, in_each_section(outline, nearest, &heading).into_iter().take(1));
    }
    patterns.extend(exactly(line).filter(|_| !is_section));
    patterns.extend(like(outline, at));
    patterns
}
