//! A file as lines, each with its block structure.
//!
//! Boards bend CommonMark (tables straight under list items, rows after a blank line, a rule under
//! a field), and edits are made in whole lines, so this reads lines as their authors meant them.

use super::line_end::whole_lines;
use super::{Span, span_of};

/// Most task files have fewer lines than this.
const USUAL_LINES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blank,
    Heading(usize),
    Item,
    /// A table's first line.
    Header,
    /// The dashes under a table's header or a heading.
    Divider,
    Row,
    Quote,
    Text,
    Rule,
    Code,
    Comment,
    FrontMatter,
    Conflict,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'t> {
    pub kind: Kind,
    /// The line without its line end.
    pub raw: &'t str,
    /// The trimmed line, without the marker of a heading, an item or a quote.
    pub content: &'t str,
    pub indent: usize,
    pub start: usize,
    /// Where the next line starts.
    pub next: usize,
}

/// What the PM's rules say of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Nothing,
    Task,
    Ignored,
}

/// Tells whether a line that has no marker, or is in a fenced block, serves as a heading.
type IsHeading<'a> = Option<&'a dyn Fn(&str) -> bool>;

pub struct Outline<'t> {
    pub text: &'t str,
    pub lines: Vec<Line<'t>>,
    /// The number of lines of front matter, with both its fences.
    pub front_matter: usize,
    /// The first line of a fence or a comment that never ends.
    pub unclosed: Option<usize>,
    /// The lines of each merge conflict.
    pub conflicts: Vec<Span>,
    /// This is empty where there are no rules.
    pub declared: Vec<Declared>,
}

impl Line<'_> {
    pub fn is_prose(&self) -> bool {
        matches!(self.kind, Kind::Item | Kind::Text | Kind::Quote)
    }

    pub fn level(&self) -> Option<usize> {
        if let Kind::Heading(level) = self.kind { Some(level) } else { None }
    }
}

impl<'t> Outline<'t> {
    pub fn of(text: &'t str) -> Self {
        Self::with_headings(text, None)
    }

    pub fn with_headings(text: &'t str, is_heading: IsHeading) -> Self {
        let mut lines = Vec::with_capacity(USUAL_LINES);
        lines.extend(whole_lines(text.strip_prefix('\u{feff}').unwrap_or(text)).map(|whole| {
            let raw = whole.trim_end_matches(['\n', '\r']);
            let blanks = raw.bytes().take_while(|byte| matches!(byte, b' ' | b'\t'));
            let indent = blanks.map(|byte| if byte == b'\t' { 4 } else { 1 }).sum();
            let Span { start, end } = span_of(text, whole);
            Line { kind: Kind::Text, raw, content: raw.trim(), indent, start, next: end }
        }));
        let front_matter = front_matter_length(&lines);
        let mut outline =
            Self { text, lines, front_matter, unclosed: None, conflicts: Vec::new(), declared: Vec::new() };
        outline.classify(is_heading);
        outline
    }

    pub fn declared(&self, at: usize) -> Declared {
        self.declared.get(at).copied().unwrap_or(Declared::Nothing)
    }

    pub fn span(&self, part: &str) -> Span {
        span_of(self.text, part)
    }

    /// Returns the bytes of a range of lines.
    pub fn bytes(&self, lines: Span) -> Span {
        let start_of = |at: usize| self.lines.get(at).map_or(self.text.len(), |line| line.start);
        start_of(lines.start)..start_of(lines.end)
    }

    /// Returns the end of `lines` without the blank lines and rules that close them.
    pub fn trimmed_end(&self, lines: Span) -> usize {
        let has_content = |at: &usize| !matches!(self.lines[*at].kind, Kind::Blank | Kind::Rule);
        lines.clone().rev().find(has_content).map_or(lines.start, |last| last + 1)
    }

    /// Returns the next heading after line `at` that is no deeper than `level`.
    pub fn section_end(&self, at: usize, level: usize) -> usize {
        let closes = |next: &usize| self.lines[*next].level().is_some_and(|other| other <= level);
        (at + 1..self.lines.len()).find(closes).unwrap_or(self.lines.len())
    }

    pub fn next_heading(&self, at: usize) -> usize {
        self.section_end(at, usize::MAX)
    }

    /// Returns the end of the line at `at` together with all that is indented under it.
    pub fn item_end(&self, at: usize, limit: usize) -> usize {
        let mut end = at + 1;
        for next in at + 1..limit {
            let line = &self.lines[next];
            match line.kind {
                Kind::Blank => {}
                Kind::Heading(_) | Kind::Conflict => break,
                Kind::Code if end == next && self.lines[next - 1].kind == Kind::Code => end = next + 1,
                _ if line.indent > self.lines[at].indent => end = next + 1,
                _ => break,
            }
        }
        end
    }

    fn classify(&mut self, is_heading: IsHeading) {
        let is_heading = |line: &Line| line.indent == 0 && is_heading.is_some_and(|test| test(line.content));
        let (mut at, mut closing_fence) = (0, None);
        let (mut in_list, mut in_table) = (false, false);
        let mut conflict = None;
        while at < self.lines.len() {
            let line = self.lines[at];
            let follows = at.checked_sub(1).map_or(Kind::Blank, |previous| self.lines[previous].kind);
            let mut end = at + 1;
            let kind = if line.raw.starts_with("<<<<<<<") {
                conflict = conflict.or(Some(at));
                Kind::Conflict
            } else if conflict.is_some() && (line.raw == "=======" || line.raw.starts_with("|||||||")) {
                Kind::Conflict
            } else if let Some(first) = conflict.take_if(|_| line.raw.starts_with(">>>>>>>")) {
                self.conflicts.push(first..end);
                Kind::Conflict
            } else if at < self.front_matter {
                Kind::FrontMatter
            } else if line.content.is_empty() {
                Kind::Blank
            } else if line.indent >= 4 && !in_list && matches!(follows, Kind::Blank | Kind::Code) {
                Kind::Code
            } else if closing_fence == Some(at) {
                Kind::Rule
            } else if let Some((kind, block_end)) = self.hidden_block(at) {
                if kind == Kind::Code
                    && self.unclosed.is_none()
                    && self.lines[at..block_end].iter().any(is_heading)
                {
                    closing_fence = Some(block_end - 1);
                    Kind::Rule
                } else {
                    end = block_end;
                    kind
                }
            } else {
                let kind = match self.visible(at, follows, in_table) {
                    Kind::Text if is_heading(&line) => Kind::Heading(6),
                    kind => kind,
                };
                in_list = kind == Kind::Item || in_list && line.indent > 0;
                in_table = matches!(kind, Kind::Row | Kind::Divider) && line.content.contains('|');
                kind
            };
            for line in &mut self.lines[at..end] {
                line.kind = kind;
            }
            at = end;
        }
        self.conflicts.extend(conflict.map(|first| first..self.lines.len()));
    }

    /// Returns the kind and the end of the code fence or comment that opens at `at`.
    fn hidden_block(&mut self, at: usize) -> Option<(Kind, usize)> {
        let opening = self.lines[at].content;
        let mut rest = self.lines[at..].iter().map(|line| line.content);
        let (kind, length) = if opening.starts_with("<!--") {
            (Kind::Comment, rest.position(|line| line.contains("-->")))
        } else if opening.starts_with("%%") {
            let closes = |(nth, line): (usize, &str)| line[if nth == 0 { 2 } else { 0 }..].contains("%%");
            (Kind::Comment, Some(rest.enumerate().position(closes)?))
        } else {
            let mark = opening.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
            let info = opening.trim_start_matches(mark);
            let fence = &opening[..opening.len() - info.len()];
            if fence.len() < 3 || info.contains(mark) {
                return None;
            }
            let closes = |line: &str| line.starts_with(fence) && line.trim_start_matches(mark).is_empty();
            (Kind::Code, rest.skip(1).position(closes).map(|inside| inside + 1))
        };
        if length.is_none() {
            self.unclosed = Some(at);
        }
        Some((kind, length.map_or(self.lines.len(), |length| at + length + 1)))
    }

    fn visible(&mut self, at: usize, follows: Kind, in_table: bool) -> Kind {
        let content = self.lines[at].content;
        let has_pipe = |line: &Line| line.content.contains('|');
        if matches!(follows, Kind::Text | Kind::Row) && is_divider(content) && has_pipe(&self.lines[at - 1]) {
            self.lines[at - 1].kind = Kind::Header;
            return Kind::Divider;
        }
        if let Some(level) = self.underline(at, follows) {
            self.lines[at - 1].kind = Kind::Heading(level);
            return Kind::Divider;
        }
        let (kind, content) = if let Some((level, title)) = heading(content) {
            (Kind::Heading(level), title)
        } else if is_rule(content) {
            (Kind::Rule, content)
        } else if let Some(rest) = after_bullet(content) {
            (Kind::Item, rest)
        } else if let Some(rest) = content.strip_prefix('>') {
            (Kind::Quote, rest.trim_start())
        } else if in_table && (content.starts_with('|') || follows != Kind::Blank && content.contains('|')) {
            (Kind::Row, content)
        } else {
            (Kind::Text, content)
        };
        self.lines[at].content = content;
        kind
    }

    /// Returns the level of the heading that this line underlines. Dashes under a sentence or a
    /// field are a rule between tasks, whatever a renderer makes of them.
    fn underline(&self, at: usize, follows: Kind) -> Option<usize> {
        let dashes = Some(self.lines[at].content).filter(|_| follows == Kind::Text)?;
        let level = ['=', '-'].iter().position(|mark| dashes.trim_start_matches(*mark).is_empty())? + 1;
        let title = self.lines[at.checked_sub(1)?];
        let stands_alone = at < 2 || self.lines[at - 2].kind == Kind::Blank;
        let is_title =
            level == 1 || title.content.len() < 60 && !title.content.contains([':', '：', '.', '。']);
        (dashes.len() >= 3 && title.indent == 0 && stands_alone && is_title).then_some(level)
    }
}

fn front_matter_length(lines: &[Line]) -> usize {
    let is_fence = |line: &Line| line.raw.trim_end() == "---";
    let Some(rest) = lines.split_first().filter(|(first, _)| is_fence(first)).map(|split| split.1) else {
        return 0;
    };
    let Some(inside) = rest.iter().position(is_fence) else { return 0 };
    let first = rest[..inside].iter().find(|line| !line.content.is_empty() && !line.content.starts_with('#'));
    let is_key = |line: &Line| line.raw.starts_with("<<<<<<<") || line.content.contains(':');
    if first.is_none_or(|line| is_key(line) && !line.content.starts_with(['-', '*', '|'])) {
        inside + 2
    } else {
        0
    }
}

fn heading(content: &str) -> Option<(usize, &str)> {
    let title = content.trim_start_matches('#');
    let level = content.len() - title.len();
    let is_heading = (1..=6).contains(&level) && (title.is_empty() || title.starts_with(char::is_whitespace));
    let open = title.trim_end_matches('#');
    is_heading.then(|| (level, if open.ends_with(' ') { open.trim() } else { title.trim() }))
}

fn is_rule(content: &str) -> bool {
    let is_made_of = |mark| content.bytes().all(|byte| byte == mark || byte == b' ');
    content.len() >= 3 && [b'-', b'*', b'_'].into_iter().any(is_made_of)
}

fn is_divider(content: &str) -> bool {
    content.bytes().all(|byte| matches!(byte, b'|' | b'-' | b':' | b' ' | b'\t'))
        && content.contains('|')
        && content.contains('-')
        && content.trim_matches('|').split('|').all(|cell| cell.contains('-'))
}

/// Returns what follows a list item's bullet or number.
pub fn after_bullet(content: &str) -> Option<&str> {
    let unnumbered = content.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let rest = match content.len() - unnumbered.len() {
        0 => content.strip_prefix(['-', '*', '+'])?,
        1..=3 if let Some(rest) = unnumbered.strip_prefix('、') => return Some(rest.trim_start()),
        1..=9 => unnumbered.strip_prefix(['.', ')'])?,
        _ => return None,
    };
    // No renderer takes `-[x]` for an item, but its author does.
    (rest.is_empty()
        || rest.starts_with(char::is_whitespace)
        || rest.starts_with("[ ]")
        || rest.starts_with("[x]"))
    .then(|| rest.trim_start())
}

/// Splits a row under `columns` headers into cells. A pipe in backticks is text if that makes the
/// row fit.
pub fn row_cells(content: &str, columns: usize) -> Vec<&str> {
    let split = cells(content);
    if split.len() <= columns {
        return split;
    }
    let mut joined: Vec<&str> = Vec::new();
    let mut is_in_code = false;
    for cell in &split {
        let before = if is_in_code { joined.pop() } else { None };
        joined.push(&content[span_of(content, before.unwrap_or(cell)).start..span_of(content, cell).end]);
        is_in_code ^= cell.matches('`').count() % 2 == 1;
    }
    if joined.len() == columns { joined } else { split }
}

/// Splits a table's line into cells, each with its padding.
pub fn cells(content: &str) -> Vec<&str> {
    let row = content.strip_prefix('|').unwrap_or(content);
    let mut cells = Vec::new();
    let mut start = 0;
    for (at, _) in row.match_indices('|').filter(|(at, _)| !row[..*at].ends_with('\\')) {
        cells.push(&row[start..at]);
        start = at + 1;
    }
    cells.extend(Some(&row[start..]).filter(|last| !last.is_empty()));
    cells
}
