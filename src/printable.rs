//! Makes other people's text safe to put on a terminal, in a commit message or in a file.

use std::borrow::Cow;

const TAB: &str = "    ";

/// Returns one line with each control character drawn as a symbol, so that nothing is hidden or obeyed.
pub fn line(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) || !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => safe.push_str(TAB),
            '\n' => safe.push(' '),
            '\r' | '\u{feff}' => {}
            '\0'..='\x1f' => safe.extend(char::from_u32(0x2400 + u32::from(character))),
            _ if is_unsafe(character) => safe.push_str(&format!("<U+{:04X}>", u32::from(character))),
            _ => safe.push(character),
        }
    }
    Cow::Owned(safe)
}

/// Returns the first line of a text that may be long, cut short enough for a board.
pub fn headline(text: &str) -> String {
    const LONGEST: usize = 100;
    let first = line(text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default());
    let first = first.trim_end_matches([':', '：']);
    cut(first, LONGEST)
}

/// Puts the text in single quotes, as one word for the shell.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Returns the words of a text on one line, with one space between them.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns at most `longest` characters of a text, and then `…` if it has more.
pub fn cut(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Does the same as [`line`], but keeps the line breaks.
pub fn lines(text: &str) -> String {
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// Returns text as it is written into the board and other files that people open. It keeps its line breaks
/// and tabs, and other control characters are drawn as in [`line`]. A proxy's password is hidden, since agents
/// quote their errors.
pub fn stored(text: &str) -> String {
    let text = crate::secrets::without_proxy_passwords(text).replace("\r\n", "\n").replace('\r', "\n");
    let stored_line = |text: &str| text.split('\t').map(line).collect::<Vec<_>>().join("\t");
    text.split('\n').map(stored_line).collect::<Vec<_>>().join("\n")
}

/// Returns a line of a program's output without its colours. A progress bar shows its last state.
pub fn output_line(text: &str) -> String {
    if !text.contains(char::is_control) {
        return line(text).into_owned();
    }
    let last = text.trim_end_matches(['\r', '\n']).rsplit('\r').next().unwrap_or_default();
    line(&strip_ansi_escapes::strip_str(last.replace('\t', TAB))).into_owned()
}

/// Returns JSON on one line. The characters that JSON lets through and a terminal would obey are escaped too.
pub fn json(json: &impl std::fmt::Display) -> String {
    let text = json.to_string();
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Returns a setting's value on one line, as a person would write it. Different values read differently.
pub fn setting(value: &serde_json::Value) -> String {
    use serde_json::Value;
    let word = |text: &str| {
        let is_plain = |letter: char| letter.is_alphanumeric() || "~/.*_-:@=+$".contains(letter);
        if !text.is_empty() && text.chars().all(is_plain) {
            text.to_owned()
        } else {
            json(&Value::from(text))
        }
    };
    match value {
        Value::String(text) => word(text),
        Value::Array(items) => format!("[{}]", items.iter().map(setting).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, inner)| format!("{}: {}", word(key), setting(inner)));
            format!("({})", entries.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

fn is_plain_ascii(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_overrides_become_visible() {
        assert_eq!(line("a\x1b]0;x\x07\u{9b}\u{202e}\t中"), "a␛]0;x␇<U+009B><U+202E>    中");
    }

    #[test]
    fn program_output_loses_its_colours_and_overwritten_text() {
        assert_eq!(output_line("10%\r\x1b[32m100%\x1b[0m\r"), "100%");
    }
}
