//! The words of `assets/vocabulary.txt` and their translations, and how a board's text is compared with them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use super::translation::TRANSLATIONS;
use super::{EntryKind, State};
use crate::language::Language;

/// Longer text is no word of the vocabulary, and is not even normalised.
pub const LONGEST_WORD: usize = 96;

/// A field of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Id,
    Title,
    Summary,
    Status,
    Owner,
    Depends,
    Criteria,
    Context,
    Files,
    Scope,
    Branch,
    Priority,
    Exclusive,
    Milestone,
    Labels,
    Notes,
}

/// A field of a role's card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RoleKey {
    Duty,
    Owns,
    Forbidden,
    States,
    Lead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    State(State),
    Field(Key),
    Role(RoleKey),
    Entry(EntryKind),
    Asking,
    MaybeAsking,
    Interrogative,
    Addressing,
    Instruction,
    Answered,
    MaybeAnswer,
    Priority(u8),
    Remark,
    Partly,
    Filler,
    Every,
    Negation,
    Exception,
    ExceptionAfter,
    ColumnWord,
    Subject,
    Recap,
    Checks,
    Empty,
    Total,
    Log,
    Schedule,
    Report,
    Criteria,
    TaskWord,
    Phases,
    OwnerColumn,
    BeforeHandle,
    Network,
    Account,
    StatusColumn,
    Nothing,
    Running,
    Yes,
    IdWord,
    Milestone,
    Details,
    Legend,
    LegendColumn,
    Example,
    Aside,
    AsideColumn,
    Generated,
    DoNotEdit,
    GeneratedFile,
    PmOnly,
    BoardFile,
    PlanFile,
    RareBoardFile,
    BoardWord,
    NoBoardWord,
    RareFolder,
    Companion,
    TaskFolder,
    TeamFolder,
    UsualFolder,
    SpecFolder,
    ProgressFolder,
    ProfileFile,
    LogFolder,
    NotATask,
    Traditional,
}

impl Group {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "field id" => Self::Field(Key::Id),
            "field title" => Self::Field(Key::Title),
            "field summary" => Self::Field(Key::Summary),
            "field status" => Self::Field(Key::Status),
            "field owner" => Self::Field(Key::Owner),
            "field depends" => Self::Field(Key::Depends),
            "field criteria" => Self::Field(Key::Criteria),
            "field context" => Self::Field(Key::Context),
            "field files" => Self::Field(Key::Files),
            "field scope" => Self::Field(Key::Scope),
            "field branch" => Self::Field(Key::Branch),
            "field priority" => Self::Field(Key::Priority),
            "field exclusive" => Self::Field(Key::Exclusive),
            "field milestone" => Self::Field(Key::Milestone),
            "field labels" => Self::Field(Key::Labels),
            "field notes" => Self::Field(Key::Notes),
            "role duty" => Self::Role(RoleKey::Duty),
            "role owns" => Self::Role(RoleKey::Owns),
            "role forbidden" => Self::Role(RoleKey::Forbidden),
            "role states" => Self::Role(RoleKey::States),
            "role lead" => Self::Role(RoleKey::Lead),
            "entry submission" => Self::Entry(EntryKind::Submission),
            "entry review" => Self::Entry(EntryKind::Review),
            "entry note" => Self::Entry(EntryKind::Note),
            "entry blocked" => Self::Entry(EntryKind::Blocked),
            "entry question" => Self::Entry(EntryKind::Question),
            "entry answer" => Self::Entry(EntryKind::Answer),
            "asking" => Self::Asking,
            "maybe_asking" => Self::MaybeAsking,
            "interrogative" => Self::Interrogative,
            "addressing" => Self::Addressing,
            "instruction" => Self::Instruction,
            "answered" => Self::Answered,
            "maybe_answer" => Self::MaybeAnswer,
            "remark" => Self::Remark,
            "partly" => Self::Partly,
            "filler" => Self::Filler,
            "every" => Self::Every,
            "negation" => Self::Negation,
            "exception" => Self::Exception,
            "exception_after" => Self::ExceptionAfter,
            "column_word" => Self::ColumnWord,
            "checks" => Self::Checks,
            "empty" => Self::Empty,
            "total" => Self::Total,
            "log" => Self::Log,
            "schedule" => Self::Schedule,
            "report" => Self::Report,
            "criteria" => Self::Criteria,
            "task_word" => Self::TaskWord,
            "status_column" => Self::StatusColumn,
            "recap" => Self::Recap,
            "subject" => Self::Subject,
            "phases" => Self::Phases,
            "owner_column" => Self::OwnerColumn,
            "before_handle" => Self::BeforeHandle,
            "network" => Self::Network,
            "account" => Self::Account,
            "nothing" => Self::Nothing,
            "running" => Self::Running,
            "yes" => Self::Yes,
            "id_word" => Self::IdWord,
            "milestone" => Self::Milestone,
            "details" => Self::Details,
            "legend" => Self::Legend,
            "legend_column" => Self::LegendColumn,
            "example" => Self::Example,
            "aside" => Self::Aside,
            "aside_column" => Self::AsideColumn,
            "generated" => Self::Generated,
            "hands_off" => Self::DoNotEdit,
            "generated_file" => Self::GeneratedFile,
            "pm_only" => Self::PmOnly,
            "board_file" => Self::BoardFile,
            "plan_file" => Self::PlanFile,
            "rare_board_file" => Self::RareBoardFile,
            "board_word" => Self::BoardWord,
            "no_board_word" => Self::NoBoardWord,
            "rare_folder" => Self::RareFolder,
            "companion" => Self::Companion,
            "task_folder" => Self::TaskFolder,
            "team_folder" => Self::TeamFolder,
            "usual_folder" => Self::UsualFolder,
            "spec_folder" => Self::SpecFolder,
            "progress_folder" => Self::ProgressFolder,
            "profile_file" => Self::ProfileFile,
            "log_folder" => Self::LogFolder,
            "not_a_task" => Self::NotATask,
            "traditional" => Self::Traditional,
            _ => match name.split_once(' ')? {
                ("state", key) => Self::State(State::KNOWN.into_iter().find(|state| state.key() == key)?),
                ("priority", rank) => Self::Priority(rank.parse().ok()?),
                _ => return None,
            },
        })
    }

    /// Returns the group's English and Chinese words in the order of the vocabulary file.
    pub fn words(self) -> &'static [&'static str] {
        VOCABULARY.groups.get(&self).map_or(&[], Vec::as_slice)
    }

    /// Returns the word to write if a board has none of its own.
    pub fn word(self, language: Language) -> &'static str {
        let fits = |word: &&str| has_chinese(word) == (language == Language::Chinese);
        self.words().iter().copied().find(fits).unwrap_or_default()
    }

    pub fn has(self, text: &str) -> bool {
        Meanings::of(text).include(self)
    }

    /// Whether one of the group's words is the end of `normalised` text.
    pub fn ends(self, normalised: &str) -> bool {
        let is_whole = |rest: &str| !rest.ends_with(|last: char| last.is_ascii_alphanumeric());
        self.words()
            .iter()
            .any(|word| normalised.strip_suffix(word).is_some_and(|rest| !word.is_ascii() || is_whole(rest)))
    }

    pub fn starts(self, normalised: &str) -> bool {
        let is_whole = |word: &str, rest: &str| rest.is_empty() || rest.starts_with(' ') || !word.is_ascii();
        self.words().iter().any(|word| normalised.strip_prefix(word).is_some_and(|rest| is_whole(word, rest)))
    }

    /// Whether one of the group's phrases occurs anywhere in `normalised` text.
    pub fn occurs_in(self, normalised: &str) -> bool {
        self.words().iter().any(|phrase| normalised.contains(phrase))
    }
}

#[derive(Default)]
struct Vocabulary {
    groups: HashMap<Group, Vec<&'static str>, foldhash::fast::FixedState>,
    meanings: HashMap<Cow<'static, str>, Vec<Group>, foldhash::fast::FixedState>,
}

const SOURCE: &str = include_str!("../../assets/vocabulary.txt");

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut vocabulary = Vocabulary::default();
    vocabulary.meanings.reserve(3000);
    let mut groups: Vec<(Group, Vec<&str>)> = Vec::new();
    for line in SOURCE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[') {
            groups.extend(Group::named(name.trim_end_matches(']')).map(|group| (group, vec![])));
        } else if let Some((group, words)) = groups.last_mut()
            && *group != Group::Traditional
        {
            for word in line.split('|').map(str::trim) {
                words.push(word);
                vocabulary.meanings.entry(word.into()).or_default().push(*group);
            }
        }
    }
    vocabulary.groups.extend(groups);
    for (group, word) in TRANSLATIONS.iter().flat_map(|translation| &translation.words) {
        vocabulary.meanings.entry(normalise(word).into()).or_default().push(*group);
    }
    vocabulary
});

/// Pairs of a traditional character and the simplified one, sorted by the first.
static SIMPLIFIED: LazyLock<Vec<(char, char)>> = LazyLock::new(|| {
    let line = SOURCE.lines().skip_while(|line| *line != "[traditional]").nth(1).unwrap_or_default();
    let mut pairs: Vec<_> =
        line.split(" | ").flat_map(|pair| pair.chars().zip(pair.chars().skip(1))).collect();
    pairs.sort_unstable();
    pairs
});

/// All the groups that one word is in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meanings(&'static [Group]);

impl Meanings {
    pub fn of(text: &str) -> Self {
        match text.len() {
            0..=LONGEST_WORD => with_normalised(text, Self::of_normalised),
            _ => Self::default(),
        }
    }

    /// Works like `of`, but also knows `Task / Feature`, and `状态 Status`, which says one thing in
    /// two languages.
    pub fn of_label(label: &str) -> Self {
        let whole = Self::of(label);
        if !whole.0.is_empty() || label.len() > LONGEST_WORD || label.is_ascii() && !label.contains('/') {
            return whole;
        }
        let in_script = |is_wanted: fn(char) -> bool| {
            Self::of(&label.replace(|letter| is_letter(letter) && !is_wanted(letter), ""))
        };
        let translated =
            Some(in_script(is_chinese)).filter(|_| in_script(|letter| letter.is_ascii()).key().is_some());
        let mut readings = translated.into_iter().chain(label.split(['/', '／']).map(Self::of));
        readings.find(|meanings| meanings.key().is_some()).unwrap_or_default()
    }

    pub fn of_normalised(word: &str) -> Self {
        Self(VOCABULARY.meanings.get(word).map_or(&[], Vec::as_slice))
    }

    pub fn include(self, group: Group) -> bool {
        self.0.contains(&group)
    }

    pub fn state(self) -> Option<State> {
        self.0.iter().find_map(|group| if let Group::State(state) = group { Some(*state) } else { None })
    }

    pub fn key(self) -> Option<Key> {
        self.0.iter().find_map(|group| if let Group::Field(key) = group { Some(*key) } else { None })
    }

    pub fn role_key(self) -> Option<RoleKey> {
        self.0.iter().find_map(|group| if let Group::Role(key) = group { Some(*key) } else { None })
    }

    pub fn entry(self) -> Option<EntryKind> {
        self.0.iter().find_map(|group| if let Group::Entry(kind) = group { Some(*kind) } else { None })
    }

    pub fn priority(self) -> Option<u8> {
        self.0.iter().find_map(|group| if let Group::Priority(rank) = group { Some(*rank) } else { None })
    }
}

/// Builds the vocabulary now, so that the first reading of a board does not have to.
pub fn load_vocabulary() {
    LazyLock::force(&VOCABULARY);
}

/// Keeps only letters and digits, in lower case and simplified, with one space between words.
pub fn normalise(text: &str) -> String {
    normalise_short_ascii(text, &mut [0; LONGEST_WORD]).map_or_else(|| normalise_any(text), str::to_owned)
}

/// Calls `read` with the normalised text. Nearly every line of a board comes here, and most need no allocation.
pub fn with_normalised<T>(text: &str, read: impl FnOnce(&str) -> T) -> T {
    match normalise_short_ascii(text, &mut [0; LONGEST_WORD]) {
        Some(word) => read(word),
        None => read(&normalise_any(text)),
    }
}

/// Returns `None` for any other text.
fn normalise_short_ascii<'a>(text: &str, word: &'a mut [u8; LONGEST_WORD]) -> Option<&'a str> {
    if text.len() > LONGEST_WORD {
        return None;
    }
    let (mut length, mut has_gap) = (0, false);
    for &byte in text.as_bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'A'..=b'Z' => {
                if has_gap {
                    (word[length], length, has_gap) = (b' ', length + 1, false);
                }
                (word[length], length) = (byte.to_ascii_lowercase(), length + 1);
            }
            b'\'' => {}
            0x80.. => return None,
            _ => has_gap = length > 0,
        }
    }
    str::from_utf8(&word[..length]).ok()
}

fn normalise_any(text: &str) -> String {
    let mut word = String::with_capacity(text.len());
    let mut has_gap = false;
    for letter in text.chars().filter(|letter| !matches!(letter, '\'' | '’')) {
        if !is_letter(letter) {
            has_gap = !word.is_empty();
            continue;
        }
        if std::mem::take(&mut has_gap) {
            word.push(' ');
        }
        if letter.is_ascii() {
            word.push(letter.to_ascii_lowercase());
        } else if matches!(letter, 'İ' | 'ı') {
            // Turkish pairs these with `i` and `I`, which no other language does.
            word.push('i');
        } else {
            match SIMPLIFIED.binary_search_by_key(&letter, |pair| pair.0) {
                Ok(at) => word.push(SIMPLIFIED[at].1),
                Err(_) => word.extend(letter.to_lowercase()),
            }
        }
    }
    word
}

/// Whether `letters` have more traditional characters than simplified ones.
pub fn is_traditional(letters: impl Iterator<Item = char>) -> bool {
    let lean = |letter: char| {
        let has = |side: fn(&(char, char)) -> char| SIMPLIFIED.iter().any(|pair| side(pair) == letter);
        i64::from(has(|pair| pair.0)) - i64::from(has(|pair| pair.1))
    };
    letters.filter(|letter| is_chinese(*letter)).map(lean).sum::<i64>() > 0
}

pub fn in_traditional(word: &str) -> String {
    let convert = |letter| SIMPLIFIED.iter().find(|pair| pair.1 == letter).map_or(letter, |pair| pair.0);
    word.chars().map(convert).collect()
}

pub fn is_letter(letter: char) -> bool {
    if letter.is_ascii() {
        letter.is_ascii_alphanumeric()
    } else {
        is_chinese(letter) || letter.is_alphanumeric() && !is_emoji(letter)
    }
}

pub fn is_chinese(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}')
}

pub fn has_chinese(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(is_chinese)
}

/// Japanese and Korean text may have Chinese characters too, and these tell it apart.
pub fn has_kana_or_hangul(text: &str) -> bool {
    let is_one = |letter| matches!(letter, 'ぁ'..='ゖ' | 'ァ'..='ヺ' | '가'..='힣');
    !text.is_ascii() && text.chars().any(is_one)
}

/// Matches pictographs and the invisible characters that join or style them.
pub fn is_emoji(letter: char) -> bool {
    matches!(letter, '√' | '↩' | 'ℹ' | '\u{200d}' | '\u{fe0f}' | '\u{2300}'..='\u{23ff}' | '\u{25a0}'..='\u{27bf}'
        | '\u{2b00}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// Whether a value is empty, a dash, or a word for "none".
pub fn says_nothing(value: &str) -> bool {
    value.len() <= LONGEST_WORD
        && with_normalised(value, |word| {
            word.is_empty() || Meanings::of_normalised(word).include(Group::Nothing)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_is_known_and_every_word_is_written_as_it_is_compared() {
        assert_eq!(VOCABULARY.groups.len(), SOURCE.lines().filter(|line| line.starts_with('[')).count());
        for (word, groups) in &VOCABULARY.meanings {
            assert!(word.chars().all(is_emoji) || normalise(word) == *word, "{word}");
            let mut states = groups.iter().filter(|group| matches!(group, Group::State(_)));
            assert!(states.next().is_none_or(|first| states.all(|other| other == first)), "{word}");
        }
    }

    proptest::proptest! {
        #[test]
        fn the_short_cut_normalises_as_the_general_way_does(text in "[ -~\t]{0,100}|[aZ9 '’_é]{0,8}") {
            assert_eq!(normalise(&text), normalise_any(&text));
        }
    }

    #[test]
    fn the_protocols_own_words_name_their_states() {
        for state in State::KNOWN {
            for word in [state.key(), state.word(Language::English), state.word(Language::Chinese)] {
                assert_eq!(Meanings::of(word).state(), Some(state));
            }
        }
    }
}
