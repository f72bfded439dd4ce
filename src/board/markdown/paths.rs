//! Finds the paths in a field's value, and what the words around them say about each.

use super::inline::{link, unstruck};
use super::prose::Prose;
use crate::board::vocabulary::{Group, has_chinese, is_chinese, is_letter, says_nothing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    Listed,
    /// The path is the first, and follows unknown words: "the pages in `web/`".
    Introduced,
    /// The path is among unknown words, which may say anything about it.
    Mentioned,
    /// The path follows "never" or the like.
    Negated,
    /// The path is an exception to the others.
    Excepted,
}

#[derive(Clone, Debug)]
pub struct NamedPath {
    /// The path includes its `#heading`, if it has one.
    pub path: String,
    pub sense: Sense,
    /// The path is in backticks or a link, and so surely meant as a path.
    pub is_marked: bool,
    /// The target of the path's link.
    pub target: Option<String>,
}

#[derive(Debug, Default)]
pub struct Paths {
    pub named: Vec<NamedPath>,
    /// The value rules out something that is not a path.
    pub is_unclear: bool,
    /// The value has unknown words outside brackets.
    pub has_prose: bool,
}

pub fn looks_like_path(word: &str) -> bool {
    word.trim_end_matches('.').contains(['/', '.', '*'])
}

/// Rejects "and/or", "Node.js" and "v1.2", which look like paths but occur in sentences.
pub fn is_surely_path(reference: &str) -> bool {
    let path = reference.split('#').next().unwrap_or(reference);
    let ending = path.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map(|(_, ending)| ending);
    let is_document = |ending: &str| ["md", "txt", "rst", "json", "yaml", "yml", "toml"].contains(&ending);
    path.ends_with('/') || ending.is_some_and(|ending| path.contains('/') || is_document(ending))
}

/// Whether a path must be written in backticks to be read back whole.
pub fn needs_backticks(path: &str) -> bool {
    !looks_like_path(path)
        || path.contains([' ', ',', '(', '（', '*', '[', ':', '<'])
        || !matches!(&Paths::of([path]).named[..], [only] if only.path == path)
}

impl Paths {
    /// `lines` are a value and the items under it.
    pub fn of<'t>(lines: impl IntoIterator<Item = &'t str>) -> Self {
        let mut reader = Reader::default();
        for line in lines {
            let line = unstruck(line);
            match line.trim() {
                all @ ("." | "*" | "**") => reader.path(all, false, None),
                line if says_nothing(line) && !looks_like_path(line) => {}
                line => reader.line(line),
            }
        }
        reader.paths.is_unclear |= reader.clause.awaits_path;
        reader.paths
    }
}

/// A sentence, or the text in brackets.
#[derive(Clone, Copy, Default)]
struct Clause {
    /// The index of the clause's first path.
    start: usize,
    /// The clause is in brackets, or is not its line's first sentence.
    is_aside: bool,
    exclusion: Option<Sense>,
    /// No path has followed `exclusion` yet.
    awaits_path: bool,
    has_unknown_words: bool,
}

#[derive(Default)]
struct Reader {
    paths: Paths,
    clause: Clause,
    /// The clauses around open brackets.
    outer: Vec<Clause>,
    /// The index of the first path since the last comma.
    piece: usize,
    /// The words since the last path or mark.
    words: String,
    has_backticks: bool,
}

const COMMAS: [char; 4] = [',', '，', '、', '|'];
const STOPS: [char; 6] = [';', '；', '。', '！', '？', '\n'];
const QUOTES: [char; 7] = ['"', '“', '”', '「', '」', '《', '》'];

impl Reader {
    fn line(&mut self, line: &str) {
        self.has_backticks = line.contains('`');
        let mut rest = line;
        while let Some(first) = rest.chars().next() {
            let after = &rest[first.len_utf8()..];
            rest = if let Some((quoted, after)) = rest.strip_prefix('`').and_then(|open| open.split_once('`'))
            {
                self.path(quoted, true, None);
                after
            } else if let Some((label, length)) = link(rest) {
                let (label, target) = (label.trim_matches('`'), &rest[label.len() + 3..length - 1]);
                let target = target.split(" \"").next().unwrap_or(target).trim_matches(['<', '>', ' ']);
                let target =
                    Some(target).filter(|target| !target.contains("://") && !target.starts_with('#'));
                if let Some(path) = Some(label).filter(|label| looks_like_path(label)).or(target) {
                    self.path(path, true, target);
                }
                &rest[length..]
            } else if first == '§' && self.piece < self.paths.named.len() {
                let (heading, after) = heading(after);
                self.words.clear();
                if let Some(last) = self.paths.named.last_mut() {
                    last.path.extend(["#", heading]);
                }
                after
            } else if self.mark(first) {
                after
            } else {
                self.word(rest)
            };
        }
        while !self.outer.is_empty() {
            self.mark(')');
        }
        self.end_piece();
        // "Do not change:" applies to the items under it.
        let carried =
            self.clause.exclusion.filter(|_| self.clause.awaits_path && self.clause.start == self.piece);
        self.clause.awaits_path &= carried.is_none();
        self.end_clause();
        self.clause = Clause { start: self.piece, exclusion: carried, ..Clause::default() };
        self.paths.is_unclear |= carried.is_some();
    }

    /// Handles punctuation or a blank, and returns `false` if `mark` is part of a word instead.
    fn mark(&mut self, mark: char) -> bool {
        match mark {
            '(' | '（' => {
                self.end_piece();
                self.outer.push(self.clause);
                self.clause = Clause {
                    start: self.piece,
                    is_aside: true,
                    exclusion: self.clause.exclusion,
                    ..Clause::default()
                };
            }
            ')' | '）' => {
                self.end_piece();
                self.end_clause();
                self.clause = self.outer.pop().unwrap_or(self.clause);
            }
            ':' | '：' => {
                // A label does not make the next path doubtful, though it may rule it out.
                self.take_words(true);
            }
            _ if COMMAS.contains(&mark) => self.end_piece(),
            _ if STOPS.contains(&mark) => {
                self.end_piece();
                self.end_clause();
                self.clause = Clause { start: self.piece, is_aside: true, ..Clause::default() };
            }
            _ if mark.is_whitespace() || mark == '`' || QUOTES.contains(&mark) => self.words.push(' '),
            _ => return false,
        }
        true
    }

    /// Reads the word that `text` starts with, and returns the rest.
    fn word<'t>(&mut self, text: &'t str) -> &'t str {
        let whole = &text[..word_length(text)];
        let word = whole.trim_end_matches(['.', ':', '!']);
        let is_bold =
            word.len() > 4 && word.starts_with("**") && word.ends_with("**") && !word.starts_with("**/");
        let bare = if is_bold { &word[2..word.len() - 2] } else { word.trim_matches('\'') };
        let file = bare.split('#').next().unwrap_or(bare);
        let is_path = looks_like_path(file)
            && !file.contains("://")
            && (file.contains(is_letter) || file.contains("*/") || file.contains("*.") || file == "./")
            && !["e.g", "i.e", "and/or"].contains(&file);
        if !is_path {
            self.words.push_str(word);
        } else if file.len() < bare.len() {
            let (heading, after) = heading(text.split_once('#').map_or("", |(_, rest)| rest));
            self.path(&format!("{file}#{heading}"), false, None);
            return after;
        } else {
            self.path(bare, false, None);
        }
        match &whole[word.len()..] {
            "" => {}
            ":" => _ = self.mark(':'),
            "." if ["e.g", "i.e", "etc", "incl"].contains(&word) => {}
            _ => _ = self.mark('。'),
        }
        &text[whole.len()..]
    }

    fn path(&mut self, path: &str, is_marked: bool, target: Option<&str>) {
        if path.is_empty() {
            return;
        }
        let prose = self.take_words(true);
        let is_first = self.paths.named.is_empty() && !self.clause.is_aside;
        let sense = match self.clause.exclusion {
            Some(exclusion) => exclusion,
            // Brackets such as "(React/TS)" hold a remark, not a path.
            None if !self.outer.is_empty() && !is_marked && !is_surely_path(path) => return,
            None if !prose.has_unknown_words => Sense::Listed,
            None if is_first => Sense::Introduced,
            None => Sense::Mentioned,
        };
        self.clause.awaits_path = false;
        let path = if !prose.means_every || path.contains(['/', '*']) {
            path.to_owned()
        } else if path.starts_with('.') {
            format!("*{path}")
        } else {
            format!("**/{path}")
        };
        self.paths.named.push(NamedPath { path, sense, is_marked, target: target.map(str::to_owned) });
    }

    fn take_words(&mut self, is_more_coming: bool) -> Prose {
        let prose = Prose::of(&self.words);
        self.words.clear();
        self.clause.has_unknown_words |= prose.has_unknown_words;
        self.paths.has_prose |= prose.has_unknown_words && self.outer.is_empty();
        let count = self.paths.named.len();
        let is_remark_on_last =
            !self.outer.is_empty() && self.clause.start == count && count > 0 && !is_more_coming;
        let looks_back = !prose.has_unknown_words && (self.piece < count || is_remark_on_last);
        match prose.exclusion {
            None => {}
            Some(Group::ExceptionAfter) if looks_back && self.clause.exclusion.is_some() => {
                self.clause.exclusion = None
            }
            Some(Group::ExceptionAfter) if looks_back => {
                let from = if self.clause.is_aside { self.clause.start.min(count - 1) } else { count - 1 };
                self.paths.is_unclear |= self.piece < from;
                for named in &mut self.paths.named[from..] {
                    named.sense = Sense::Excepted;
                }
            }
            Some(group) => {
                let exclusion = if group == Group::Negation { Sense::Negated } else { Sense::Excepted };
                (self.clause.exclusion, self.clause.awaits_path) = (Some(exclusion), true);
            }
        }
        prose
    }

    fn end_piece(&mut self) {
        // A word alone between commas is a name such as `src` or `Makefile`.
        let word = self.words.trim();
        let is_name = self.piece == self.paths.named.len()
            && (self.outer.is_empty() && self.clause.exclusion.is_none() && !self.has_backticks)
            && !(word.contains(' ') || word.contains("://") || has_chinese(word) || says_nothing(word))
            && Prose::of(word).has_unknown_words;
        if is_name {
            let word = std::mem::take(&mut self.words);
            self.path(word.trim(), false, None);
        }
        self.take_words(false);
        self.piece = self.paths.named.len();
    }

    fn end_clause(&mut self) {
        self.paths.is_unclear |= std::mem::take(&mut self.clause.awaits_path);
        if self.clause.is_aside && std::mem::take(&mut self.clause.has_unknown_words) {
            let own = self.paths.named[self.clause.start..].iter_mut();
            for named in own.filter(|named| named.sense == Sense::Listed) {
                named.sense = Sense::Mentioned;
            }
        }
    }
}

/// Returns the heading that `text` starts with, which may hold spaces, and what follows it.
fn heading(text: &str) -> (&str, &str) {
    let is_end = |mark: char| COMMAS.contains(&mark) || STOPS.contains(&mark) || "(（)）`".contains(mark);
    let (heading, rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
    (heading.trim().trim_end_matches('.').trim_matches(QUOTES), rest)
}

/// Chinese has no spaces, so a word also ends where known words meet a path: `不得修改apps/api/`.
fn word_length(text: &str) -> usize {
    let (mut at, mut braces) = (0, 0_usize);
    while let Some(letter) = text[at..].chars().next() {
        let rest = &text[at..];
        let mut length = letter.len_utf8();
        if is_chinese(letter) {
            length = rest.find(|letter| !is_chinese(letter)).unwrap_or(rest.len());
            let (prose, after) = (Prose::of(&rest[..length]), &rest[length..]);
            let is_name = after.starts_with('/')
                || after.strip_prefix('.').is_some_and(|ending| ending.starts_with("md"));
            let is_known = !prose.has_unknown_words || prose.exclusion.is_some();
            if is_known && !is_name && !text[..at].ends_with('#') {
                return if at == 0 { length } else { at };
            }
        } else if let Some(end) = folder_in_brackets(rest).filter(|_| text[..at].ends_with('/')) {
            length = end;
        } else if letter == '{' || letter == '}' {
            braces = if letter == '{' { braces + 1 } else { braces.saturating_sub(1) };
        } else if at > 0
            && (letter.is_whitespace()
                || COMMAS.contains(&letter) && (braces == 0 || letter != ',')
                || STOPS.contains(&letter)
                || QUOTES.contains(&letter)
                || "()（）：`§".contains(letter)
                || link(rest).is_some())
        {
            break;
        }
        at += length;
    }
    at
}

/// Returns the length of `(auth)` in `app/(auth)/page.tsx`.
fn folder_in_brackets(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('(')?;
    let end = inside.find(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter))?;
    inside[end..].starts_with(")/").then_some(end + 2)
}
