//! Recognises task IDs, generates them, and finds the next one.

use std::collections::HashMap;

use super::markdown::Span;
use super::markdown::inline::{leading_group, link, unwrapped};
use super::vocabulary::{Group, is_letter};
use super::{ID_JOINER, TaskId};

pub const LONGEST: usize = 40;
/// A longer range, such as `T001~T400`, is not expanded.
const LONGEST_RANGE: u64 = 100;

fn is_id_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_' | '.')
}

/// Splits off the run of letters that an ID could be made of.
fn token(text: &str) -> (&str, &str) {
    let run = &text[..text.len() - text.trim_start_matches(is_id_letter).len()];
    text.split_at(run.trim_end_matches(['-', '_', '.']).len())
}

/// Accepts `T102`, `BACK-355.06`, `P0-1` and `task-7`, but not `v2`, `OAuth2`, `E2E` or `main2.rs`.
fn is_lettered(token: &str) -> bool {
    let Some(digit) = token.find(|letter: char| letter.is_ascii_digit()) else { return false };
    let (prefix, number) = token.split_at(digit);
    let is_capitals = !prefix.contains(|letter: char| letter.is_ascii_lowercase());
    let is_number = |part: &str| {
        let digits = part.strip_suffix(|last: char| last.is_ascii_alphabetic()).unwrap_or(part);
        digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_part = |part: &str| is_number(part) || !part.contains(|letter: char| letter.is_ascii_lowercase());
    let is_word = if prefix.ends_with(['-', '_']) {
        is_capitals || Group::IdWord.has(prefix) || number.len() > 2 || prefix.len() == 2
    } else {
        let is_version = prefix.eq_ignore_ascii_case("v") && (number.len() == 1 || number.contains('.'));
        !is_version
            && (is_capitals && (prefix.len() <= 2 || number.len() > 1 || prefix.contains('-'))
                || number.starts_with('0'))
    };
    let mut parts = number.split(['-', '_', '.']);
    token.len() <= LONGEST
        && prefix.starts_with(|first: char| first.is_ascii_alphabetic())
        && is_word
        && parts.next().is_some_and(is_number)
        && parts.all(is_part)
}

/// Accepts `7`, `012`, `1.2`, `2a` and `1-3`, but not a date.
pub fn is_numeric(token: &str) -> bool {
    if !token.starts_with(|first: char| first.is_ascii_digit()) {
        return false;
    }
    let digits = token.strip_suffix(|last: char| last.is_ascii_alphabetic()).unwrap_or(token);
    let is_number =
        |part: &str| (1..=6).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_date = digits.len() >= 7 && digits.find(['-', '.']) == Some(4);
    digits.split(['.', '-']).all(is_number) && !is_date && token.len() <= LONGEST
}

/// Returns what follows a word like "Task" or a `#`, either of which makes a plain number an ID.
fn after_id_word(text: &str) -> Option<&str> {
    let length = text.find(|letter: char| !is_letter(letter) || letter.is_ascii_digit())?;
    let rest = text[length..].trim_start();
    let is_announced = if length == 0 { text.starts_with('#') } else { Group::IdWord.has(&text[..length]) };
    let is_joined = length > 0 && text.is_char_boundary(1) && !text[length..].starts_with([' ', '#']);
    (is_announced && !is_joined).then(|| rest.trim_start_matches('#'))
}

/// A text without a digit or a lone letter, as in `Task A`, has no ID in any place.
pub fn may_be_in(text: &str) -> bool {
    let mut words = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| word.len() == 1 || word.iter().any(u8::is_ascii_digit))
}

/// Returns the ID that a title starts with, and what follows it.
pub fn leading(text: &str) -> Option<(&str, &str)> {
    if let Some((inside, rest)) = leading_group(text)
        && let Some(id) = whole(inside).filter(|id| !is_priority(id))
    {
        return Some((id, link(text).map_or(rest, |(_, length)| &text[length..])));
    }
    let announced = after_id_word(text);
    let (id, rest) = token(announced.unwrap_or(text));
    // GSD lists its plan 02-01 by the name of its file.
    if let Some(plan) = id.strip_suffix("-PLAN.md").filter(|plan| is_numeric(plan)) {
        return Some((plan, rest));
    }
    let is_id = if is_numeric(id) {
        let after_mark = rest.strip_prefix(['.', '、', ')', ':', '：']);
        let is_time = rest.starts_with(':') && rest[1..].starts_with(|next: char| next.is_ascii_digit());
        let is_padded = id.starts_with('0') && id.len() > 1;
        announced.is_some() || !is_time && (after_mark.is_some() || id.contains('.') || is_padded)
    } else {
        is_lettered(id) && !is_priority(id) || announced.is_some() && id.len() == 1 && id != "a"
    };
    // A title such as `A1、A2 are late` mentions IDs, and has none of its own.
    let is_listed = !is_numeric(id)
        && rest.strip_prefix(['、', ',']).is_some_and(|rest| is_lettered(token(rest.trim_start()).0));
    (is_id && !is_listed && !rest.starts_with(['/', '%', '\'', '+', '\\'])).then_some((id, rest))
}

/// Whether a title starts with a template's `TASK-XXX`.
pub fn is_pattern(title: &str) -> bool {
    let first = title.trim_start_matches(['*', '[', '`']).split([' ', ':', '：', ']', '*', '`']).next();
    let number = first.and_then(|first| first.rsplit_once('-')).map_or("", |(_, number)| number);
    number.len() > 1 && ['X', 'x', 'N', '#'].into_iter().any(|mark| number.trim_matches(mark).is_empty())
}

/// IDs become the names of files and folders, so none may be a path.
pub fn is_safe(id: &str) -> bool {
    id.len() <= LONGEST && !id.contains(['/', '\\']) && !unwrapped(id).starts_with('.')
}

pub fn is_priority(token: &str) -> bool {
    matches!(token.as_bytes(), [b'P', b'0'..=b'4'])
}

/// Returns the ID if it is all of `text`.
pub fn whole(text: &str) -> Option<&str> {
    let text = unwrapped(text.trim_matches(['[', ']']));
    let (id, rest) = token(after_id_word(text).unwrap_or(text));
    (rest.trim_matches(['.', '。']).is_empty() && (is_numeric(id) || is_lettered(id))).then_some(id)
}

/// Returns the IDs in a sentence. A plain number counts only among other numbers, or after `#` or
/// "task".
pub fn within(text: &str) -> impl Iterator<Item = &str> {
    let words = || text.split(|letter| !is_id_letter(letter)).map(|word| token(word).0);
    let counts_numbers = after_id_word(text).is_some()
        || words().all(|word| word.is_empty() || word == "and" || is_numeric(word)) && text.is_ascii();
    words()
        .filter(move |word| is_lettered(word) || is_numeric(word) && (counts_numbers || word.contains('.')))
}

/// Expands `T001~T004` or `T001-T004` into its IDs.
pub fn range(text: &str) -> Option<Vec<String>> {
    let text = Some(text).filter(|text| text.len() <= 2 * LONGEST)?;
    text.match_indices(['~', '～', '–', '-', '.']).find_map(|(at, dash)| {
        let first = Numbered::of(whole(&text[..at])?)?;
        let last = Numbered::of(whole(text[at + dash.len()..].trim_start_matches('.'))?)?;
        let is_range = first.prefix == last.prefix && !(first.prefix.is_empty() && matches!(dash, "-" | "."));
        let length = last.number.checked_sub(first.number).filter(|length| *length <= LONGEST_RANGE)?;
        is_range.then(|| (0..=length).map(|step| first.with(first.number + step)).collect())
    })
}

/// Returns the ID that a file's name starts with.
pub fn of_file(stem: &str) -> Option<&str> {
    let digit = stem.find(|letter: char| letter.is_ascii_digit())?;
    let rest = stem[digit..].trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let id = stem[..stem.len() - rest.len()].trim_end_matches('.');
    // In `E1-013-title` the first number is a part of the prefix; in `task-1-404-page` it is all there is.
    let second =
        rest.strip_prefix('-').and_then(|rest| rest.split(['-', '_', ' ']).next()).unwrap_or_default();
    let is_prefix =
        id.len() == digit + 1 && !id[..digit].ends_with(['-', '_']) || second.len() + 1 == rest.len();
    if is_lettered(id) && is_numeric(second) && (is_prefix || second.starts_with('0')) {
        return Some(&stem[..stem.len() - rest.len() + 1 + second.len()]);
    }
    let is_date = id.len() == 4 && !id.starts_with('0') && rest.get(1..3).is_some_and(is_numeric);
    (!is_date && (is_numeric(id) || is_lettered(id))).then_some(id)
}

/// Returns the part of an ID before its first digit, which tasks of one board tend to share.
pub fn family(id: &str) -> String {
    id.chars().take_while(|letter| !letter.is_ascii_digit()).flat_map(char::to_lowercase).collect()
}

struct Numbered<'t> {
    prefix: &'t str,
    number: u64,
    width: usize,
}

impl<'t> Numbered<'t> {
    fn of(id: &'t str) -> Option<Self> {
        let prefix = id.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let digits = &id[prefix.len()..];
        let width = if digits.starts_with('0') { digits.len() } else { 1 };
        Some(Self { prefix, number: digits.parse().ok()?, width })
    }

    fn with(&self, number: u64) -> String {
        format!("{}{number:0width$}", self.prefix, width = self.width)
    }
}

/// Returns the ID after the highest of the commonest pattern. `BACK-7.2` counts as a part of
/// `BACK-7`.
pub fn next<'t>(ids: impl Iterator<Item = &'t str> + Clone) -> Option<TaskId> {
    let fewest_dots = ids.clone().map(|id| id.matches('.').count()).min()?;
    let parent = |id: &'t str| id.match_indices('.').nth(fewest_dots).map_or(id, |(at, _)| &id[..at]);
    let mut patterns: HashMap<String, (usize, usize, Numbered)> = HashMap::new();
    let bare = ids.map(|id| parent(id).trim_end_matches(|letter: char| letter.is_ascii_alphabetic()));
    for (position, id) in bare.filter_map(Numbered::of).enumerate() {
        let (count, last, highest) =
            patterns.entry(id.prefix.to_lowercase()).or_insert((0, 0, Numbered { ..id }));
        (*count, *last) = (*count + 1, position);
        highest.number = highest.number.max(id.number);
        highest.width = highest.width.max(id.width);
    }
    // `1.9` and `2.1`, or `01-02` and `02-01`, have one form, so the numbering continues from the one written last.
    let form = |prefix: &str| prefix.to_lowercase().replace(|letter: char| letter.is_ascii_digit(), "0");
    let mut counts: HashMap<String, usize> = HashMap::new();
    for (prefix, (count, ..)) in &patterns {
        *counts.entry(form(prefix)).or_default() += count;
    }
    let (_, _, highest) =
        patterns.into_values().max_by_key(|(_, last, id)| (counts[&form(id.prefix)], *last))?;
    Some(highest.with(highest.number.checked_add(1)?).into())
}

/// Returns an ID like `old` that comes after all of `taken`.
pub fn after<'t>(old: &str, taken: impl Iterator<Item = &'t str>) -> TaskId {
    // An ID that does not end in a number gets one.
    let numbered = format!("{old}-1");
    let Some(like) = Numbered::of(old).or(Numbered::of(&numbered)) else { return numbered.into() };
    let others = taken.filter_map(Numbered::of).filter(|id| id.prefix.eq_ignore_ascii_case(like.prefix));
    like.with(others.map(|id| id.number).fold(like.number, u64::max).saturating_add(1)).into()
}

impl TaskId {
    /// Returns the places where `text` has this ID as a whole word, in any letter case.
    pub(super) fn words_in(&self, text: &str) -> Vec<Span> {
        let (text, id) = (text.to_ascii_lowercase(), self.as_str().to_ascii_lowercase());
        let is_whole = |span: &Span| {
            let before = &text[..span.start];
            // `alerts--T1` is another file's task, also after that file has left the board.
            let has_prefix =
                before.strip_suffix(ID_JOINER).is_some_and(|label| label.ends_with(char::is_alphanumeric));
            !has_prefix && !word_continues(before.chars().rev()) && !word_continues(text[span.end..].chars())
        };
        let found = text.match_indices(&id).map(|(at, _)| at..at + id.len());
        found.filter(|span| !span.is_empty() && is_whole(span)).collect()
    }

    /// Returns the places where a text or a branch's name means this task.
    pub fn mentions_in<'t>(&self, text: &'t str) -> impl Iterator<Item = Span> + use<'t> {
        let is_bare_number = self.as_str().bytes().all(|byte| byte.is_ascii_digit());
        let is_meant =
            move |span: &Span| !is_bare_number || is_cited(&text[..span.start].to_ascii_lowercase());
        self.words_in(text).into_iter().filter(is_meant)
    }
}

fn word_continues(mut outwards: impl Iterator<Item = char>) -> bool {
    match outwards.next() {
        Some('.') => outwards.next().is_some_and(|next| next.is_ascii_digit()),
        next => next.is_some_and(|next| next.is_ascii_alphanumeric()),
    }
}

/// Whether `before` marks the number after it as an ID. "Add 3 columns" is not about task 3.
fn is_cited(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '-', '/']);
    before.is_empty() || ["#", "[", "task", "任务", "任務"].iter().any(|mark| before.ends_with(mark))
}

/// Hashes with FNV-1a, whose result no release or platform changes.
pub fn stable_hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Generates an ID for the `nth` task with this title.
pub fn generated(title: &str, nth: usize) -> TaskId {
    const LETTERS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let hash = stable_hash(title.bytes().chain((nth as u64).to_le_bytes()));
    let letters = (0..5).map(|place| char::from(LETTERS[(hash >> (32 + 5 * place)) as usize % 32]));
    "t-".chars().chain(letters).collect::<String>().into()
}
