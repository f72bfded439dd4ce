//! Parses a field's value as an owner, a priority or other tasks.

use super::inline::{ARROWS, before_brackets, checkbox, leading_emoji, link, plain, unstruck, unwrapped};
use crate::board::vocabulary::{Group, LONGEST_WORD, Meanings, is_letter, normalise, says_nothing};
use crate::board::{Criterion, RoleName, id, limits};

const SEPARATORS: [char; 6] = [',', '，', '、', ';', '；', '\n'];

/// Returns the first of the names, without `@` or a remark.
pub fn owner(value: &str) -> Option<RoleName> {
    // Most owners are one bare word, which none of the steps below would change.
    let bare = value.trim_start_matches('@');
    if bare.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return (!says_nothing(bare)).then(|| bare.into());
    }
    let live = unstruck(value);
    // In `ana, result: a → b` the arrow belongs to another label.
    let next_label = live.find([':', '：']).and_then(|colon| live[..colon].rfind(SEPARATORS));
    let live = &live[..next_label.unwrap_or(live.len())];
    // `ana → ben` is a handover.
    let last = ARROWS
        .iter()
        .fold(before_brackets(unwrapped(live)), |rest, arrow| rest.rsplit(arrow).next().unwrap_or(rest));
    let first = last
        .trim_start_matches(|mark: char| mark == ' ' || SEPARATORS.contains(&mark))
        .split(SEPARATORS)
        .next()?
        .split('。')
        .next()?
        .split(" + ")
        .next()?;
    let name = unwrapped(leading_emoji(first).1).trim_start_matches('@');
    (!says_nothing(name)).then(|| plain(name).into())
}

/// Splits a title at its last ` @`, unless the words before it make the name a part of the sentence.
pub fn before_and_after_at_sign(title: &str) -> Option<(&str, &str)> {
    let is_handle = |before: &str| {
        before.ends_with(is_letter)
            && (Group::BeforeHandle.ends(&last_words(before)) || names_account(before))
    };
    title.rsplit_once(" @").filter(|(before, _)| !is_handle(before))
}

/// Whether `text` ends in words such as "Twitter account".
pub fn names_account(text: &str) -> bool {
    let words = last_words(text);
    Group::Account.ends(&words) && Group::Network.occurs_in(&words)
}

fn last_words(text: &str) -> String {
    normalise(&text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_WORD))..])
}

pub fn branch(value: &str) -> Option<String> {
    let name = unwrapped(value.split_whitespace().next()?.split('（').next()?);
    (!says_nothing(name)).then(|| name.to_owned())
}

pub fn priority(value: &str) -> Option<u8> {
    value.split(|letter| !is_letter(letter)).take(4).find_map(|word| {
        word.trim_start_matches(['P', 'p']).parse().ok().or_else(|| Meanings::of(word).priority())
    })
}

pub fn criterion(text: &str) -> Criterion {
    let (ticked, text) = checkbox(text).map_or((None, text), |(mark, rest)| (Some(is_tick(mark)), rest));
    // Backlog.md numbers its criteria as `#1`.
    let numbered = text.strip_prefix('#').and_then(|rest| rest.split_once(' '));
    let unnumbered = numbered.filter(|(number, _)| ticked.is_some() && number.parse::<u32>().is_ok());
    Criterion { text: unnumbered.map_or(text, |(_, rest)| rest).to_owned(), ticked }
}

pub fn is_tick(mark: &str) -> bool {
    mark.starts_with(['x', 'X', '✓', '✔', '✅', '√'])
}

/// Removes what is in round brackets, and reduces links to their text.
pub fn without_remarks(value: &str) -> String {
    let mut depth = 0_usize;
    let mut bare = String::with_capacity(value.len());
    let mut rest = value;
    while let Some(letter) = rest.chars().next() {
        let (kept, length) = link(rest).unwrap_or((&rest[..letter.len_utf8()], letter.len_utf8()));
        match letter {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            _ if depth == 0 => bare.push_str(kept),
            _ => {}
        }
        rest = &rest[length..];
    }
    bare
}

/// Something in a list of dependencies that may name a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub text: String,
    pub kind: MentionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MentionKind {
    /// The ID is in a list of nothing but IDs.
    Listed,
    /// The ID is among other words, so it may be a document's or a ticket's.
    InProse,
    /// These words count only if they are a task's ID or title.
    Words,
}

pub fn mentions(value: &str) -> Vec<Mention> {
    let mention = |text: &str, kind| Mention { text: text.to_owned(), kind };
    let mut mentions = Vec::new();
    let mut unquoted = String::new();
    for (nth, part) in value.split(['“', '”']).enumerate() {
        if nth % 2 == 1 { mentions.push(mention(part, MentionKind::Words)) } else { unquoted.push_str(part) }
    }
    let bare = without_remarks(&unquoted);
    let mut is_list = bare.len() == unquoted.len();
    for piece in bare.split(SEPARATORS).map(unwrapped).filter(|piece| !says_nothing(piece)) {
        if mentions.len() > limits::DEPENDENCIES_OF_A_TASK {
            break;
        } else if let Some(ids) = id::range(piece) {
            mentions.extend(ids.iter().map(|id| mention(id, MentionKind::InProse)));
        } else if let Some(id) = id::whole(piece) {
            mentions.push(mention(id, MentionKind::Listed));
        } else {
            is_list = false;
            mentions.push(mention(piece, MentionKind::Words));
            mentions.extend(id::within(piece).map(|id| mention(id, MentionKind::InProse)));
        }
    }
    for mention in mentions.iter_mut().filter(|mention| !is_list && mention.kind == MentionKind::Listed) {
        mention.kind = MentionKind::InProse;
    }
    mentions
}
