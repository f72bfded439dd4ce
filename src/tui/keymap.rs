//! Which key does what: the table's keys, changed by the user's `keys.yaml`.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;

use super::actions::{Action, Context, TABLE};
use crate::error::{AboutFile, Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::yaml;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

/// Each special key, with its name in `keys.yaml` and its name on the screen.
const SPECIAL_KEYS: [(KeyCode, &str, &str); 15] = [
    (KeyCode::Enter, "enter", "Enter"),
    (KeyCode::Esc, "esc", "Esc"),
    (KeyCode::Char(' '), "space", "Space"),
    (KeyCode::Tab, "tab", "Tab"),
    (KeyCode::BackTab, "shift-tab", "Shift-Tab"),
    (KeyCode::Backspace, "backspace", "Backspace"),
    (KeyCode::Delete, "delete", "Del"),
    (KeyCode::Up, "up", "↑"),
    (KeyCode::Down, "down", "↓"),
    (KeyCode::Left, "left", "←"),
    (KeyCode::Right, "right", "→"),
    (KeyCode::PageUp, "pageup", "PgUp"),
    (KeyCode::PageDown, "pagedown", "PgDn"),
    (KeyCode::Home, "home", "Home"),
    (KeyCode::End, "end", "End"),
];

impl Key {
    /// A full-width character from an input method counts as the key that produced it.
    pub fn of(event: KeyEvent) -> Self {
        let plain = |typed: char| match typed {
            '！'..='～' => char::from_u32(u32::from(typed) - 0xfee0).unwrap_or(typed),
            '\u{3000}' => ' ',
            '。' => '.',
            '、' => '/',
            '【' => '[',
            '】' => ']',
            '「' => '{',
            '」' => '}',
            _ => typed,
        };
        let code =
            if let KeyCode::Char(typed) = event.code { KeyCode::Char(plain(typed)) } else { event.code };
        Self { code, modifiers: event.modifiers & KeyModifiers::CONTROL }
    }

    /// Ctrl-X stops the team, whatever the keymap says.
    pub fn is_stop(self) -> bool {
        self.modifiers == KeyModifiers::CONTROL && matches!(self.code, KeyCode::Char('x' | 'X'))
    }

    fn parse(written: &str) -> Option<Self> {
        let lower = written.to_lowercase();
        let (name, modifiers) = lower
            .strip_prefix("ctrl-")
            .map_or((written, KeyModifiers::NONE), |name| (name, KeyModifiers::CONTROL));
        let named = SPECIAL_KEYS
            .iter()
            .find(|(_, known, _)| known.eq_ignore_ascii_case(name))
            .map(|(code, ..)| *code);
        let function = || {
            name.strip_prefix(['f', 'F'])?
                .parse()
                .ok()
                .filter(|number| (1..=12).contains(number))
                .map(KeyCode::F)
        };
        Some(Self { code: named.or_else(function).or(name.parse().ok().map(KeyCode::Char))?, modifiers })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = SPECIAL_KEYS.iter().find(|(code, ..)| *code == self.code);
        let name = named.map_or_else(|| self.code.to_string(), |(.., shown)| (*shown).to_owned());
        if self.modifiers.is_empty() { f.write_str(&name) } else { write!(f, "Ctrl-{}", name.to_uppercase()) }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a key, or a list of keys")]
enum KeySetting {
    One(String),
    Digit(u8),
    Several(Vec<KeySetting>),
}

impl KeySetting {
    fn names(self) -> Vec<String> {
        match self {
            Self::One(name) => vec![name],
            Self::Digit(digit) => vec![digit.to_string()],
            Self::Several(keys) => keys.into_iter().flat_map(Self::names).collect(),
        }
    }
}

/// A `keys.yaml` may be older than these actions, so their default keys give way to its keys.
const ADDED_LATER: &[Action] = &[
    Action::Settings,
    Action::ShowInbox,
    Action::Digest,
    Action::Retry,
    Action::Snooze,
    Action::ShowSnoozed,
    Action::FirstOption,
    Action::SecondOption,
    Action::ThirdOption,
    Action::FourthOption,
    Action::Mark,
    Action::MarkAll,
    Action::OpenPage,
    Action::ToggleTour,
    Action::Change,
    Action::CardUp,
    Action::CardDown,
    Action::Try,
    Action::Gather,
    Action::Pictures,
    Action::OpenProgram,
    Action::OpenTeam,
    Action::Attach,
    Action::Jump,
    Action::ShowReading,
    Action::TeachTasks,
    Action::TeachIgnore,
    Action::TeachStatus,
    Action::TeachRight,
    Action::RemoveRule,
    Action::NextUnsure,
    Action::PreviousUnsure,
    Action::EditLine,
];

/// The keys of each action, in the order of the table of actions.
pub struct Keymap(Vec<Vec<Key>>);

impl Default for Keymap {
    fn default() -> Self {
        Self(TABLE.iter().map(|entry| entry.keys.split(' ').filter_map(Key::parse).collect()).collect())
    }
}

impl Keymap {
    pub fn of_user() -> Result<Self> {
        let folder = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let file = folder("XDG_CONFIG_HOME")
            .or_else(|| Some(folder("HOME")?.join(".config")))
            .map(|config| config.join("helmroom/keys.yaml"));
        let Some(file) = file.filter(|file| file.is_file()) else { return Ok(Self::default()) };
        let mut limited = std::fs::File::open(&file).about(&file)?.take(yaml::MOST_BYTES as u64 + 1);
        let mut bytes = Vec::new();
        limited.read_to_end(&mut bytes).about(&file)?;
        Self::parse(&String::from_utf8_lossy(&bytes)).map_err(|why| {
            let (file, Phrase { english, chinese }) = (file.display(), why);
            Error::failed(phrase!("{file}: {english}", "{file}：{chinese}"))
        })
    }

    fn parse(text: &str) -> Result<Self, Phrase> {
        // Without strict booleans, YAML would read `y` and `n` as true and false.
        let options = serde_saphyr::options! { strict_booleans: true };
        let changes: Option<BTreeMap<String, KeySetting>> =
            yaml::parse(text, options).map_err(|fault| fault.cause())?;
        let mut keymap = Self::default();
        let mut changed = Vec::new();
        for (name, written) in changes.into_iter().flatten() {
            let entry = TABLE
                .iter()
                .min_by_key(|entry| strsim::damerau_levenshtein(&name, entry.name))
                .unwrap_or(&TABLE[0]);
            if entry.name != name {
                return Err(phrase!(
                    "there is no action `{name}`; the nearest is `{}`",
                    "没有 `{name}` 这个操作；最接近的是 `{}`",
                    entry.name
                ));
            }
            let names = written.names();
            let parse = |name: &String| {
                Key::parse(name).ok_or_else(|| {
                    phrase!(
                        "`{name}` is not a key such as x, ctrl-g, enter or f2",
                        "`{name}` 不是按键名，例如 x、ctrl-g、enter、f2"
                    )
                })
            };
            let keys = &mut keymap.0[entry.action as usize];
            keys.retain(|key| key.is_stop());
            keys.extend(names.iter().map(parse).collect::<Result<Vec<_>, _>>()?);
            changed.push(entry.action);
        }
        let taken: Vec<Key> = changed.iter().flat_map(|action| keymap.keys(*action)).copied().collect();
        for action in ADDED_LATER.iter().filter(|action| !changed.contains(action)) {
            keymap.0[*action as usize].retain(|key| !taken.contains(key));
        }
        keymap.first_conflict().map_or(Ok(keymap), Err)
    }

    fn first_conflict(&self) -> Option<Phrase> {
        use Context::{Agents, Board, Detail, Inbox, Plan, Reading, Review, Timeline};
        let rows = || TABLE.iter().zip(&self.0).enumerate();
        let mut pairs = rows().flat_map(|(at, one)| rows().skip(at + 1).map(move |(_, other)| (one, other)));
        pairs.find_map(|((one, keys), (other, other_keys))| {
            let share_a_context = [Inbox, Board, Review, Agents, Plan, Timeline, Detail, Reading]
                .into_iter()
                .any(|context| one.group.applies_in(context) && other.group.applies_in(context));
            let key = keys.iter().find(|key| share_a_context && other_keys.contains(key))?;
            Some(phrase!(
                "{key} is the key of both `{}` and `{}`",
                "{key} 同时绑定了 `{}` 和 `{}`",
                one.name,
                other.name
            ))
        })
    }

    pub fn action(&self, key: Key, context: Context) -> Option<Action> {
        TABLE
            .iter()
            .zip(&self.0)
            .find(|(entry, keys)| entry.group.applies_in(context) && keys.contains(&key))
            .map(|(entry, _)| entry.action)
    }

    pub fn keys(&self, action: Action) -> &[Key] {
        &self.0[action as usize]
    }

    /// Returns the action's first key, or an empty string if it has none.
    pub fn label(&self, action: Action) -> String {
        self.keys(action).first().map(Key::to_string).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn press(keymap: &Keymap, typed: char) -> Option<Action> {
        keymap.action(Key::of(KeyCode::Char(typed).into()), Context::Board)
    }

    #[test]
    fn every_key_of_the_table_is_a_key_and_none_clash() {
        let keymap = Keymap::default();
        for entry in TABLE {
            assert_eq!(
                keymap.keys(entry.action).len(),
                entry.keys.split_whitespace().count(),
                "{}",
                entry.name
            );
        }
        assert_eq!(keymap.first_conflict(), None);
    }

    #[test]
    fn full_width_keys_act_as_their_plain_ones() {
        let keymap = Keymap::default();
        assert_eq!(
            ['？', '／', 'ａ'].map(|typed| press(&keymap, typed)),
            [Action::Help, Action::Search, Action::Approve].map(Some)
        );
    }

    #[test]
    fn a_remapped_action_leaves_its_old_key_but_stop_keeps_ctrl_x() {
        let keymap = Keymap::parse("approve: y\nstop: [f12]\n").unwrap();
        assert_eq!((press(&keymap, 'y'), press(&keymap, 'a')), (Some(Action::Approve), None));
        assert_eq!(
            keymap.keys(Action::Stop).iter().map(Key::to_string).collect::<Vec<_>>(),
            ["Ctrl-X", "F12"]
        );
    }

    #[test]
    fn a_users_key_beats_the_default_of_the_form_or_of_a_move() {
        let keymap = Keymap::parse("approve: E\nadd: K\n").unwrap();
        assert_eq!(
            ['E', 'K', 'J'].map(|typed| press(&keymap, typed)),
            [Action::Approve, Action::Add, Action::CardDown].map(Some)
        );
    }

    #[test]
    fn a_clash_and_a_misspelled_action_are_named() {
        let error_of = |text| Keymap::parse(text).err().unwrap().english;
        assert_eq!(error_of("approve: r"), "r is the key of both `approve` and `reject`");
        assert_eq!(error_of("aprove: y"), "there is no action `aprove`; the nearest is `approve`");
    }
}
