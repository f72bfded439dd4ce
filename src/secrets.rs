//! Recognises credentials, so that they stay out of sandboxes and out of the log.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

/// A name with one of these as a word in it holds a credential, or leads to one.
const SECRET_WORDS: [&str; 16] = [
    "KEY",
    "KEYS",
    "APIKEY",
    "PASS",
    "PASSPHRASE",
    "PAT",
    "AUTH",
    "COOKIE",
    "DSN",
    "JWT",
    "SSH",
    "GPG",
    "DBUS",
    "TMUX",
    "DOCKER",
    "AWS",
];

const SECRET_PARTS: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "ASKPASS", "WEBHOOK", "KUBECONFIG"];

/// Hiding a shorter value, such as `1` or `true`, would garble the text around it.
const SHORTEST_SECRET: usize = 6;
const HIDDEN: &str = "[hidden]";

/// The credentials that the configuration sets.
static CONFIGURED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    name.split('_').any(|word| SECRET_WORDS.contains(&word))
        || SECRET_PARTS.iter().any(|part| name.contains(part))
        || name.ends_with("_PWD")
        || authority.is_some_and(|authority| authority.contains('@'))
}

/// Makes [`redact`] hide this variable's value too, if it is a credential.
pub fn remember(name: &str, value: &str) {
    if is_credential(name, value) {
        CONFIGURED.lock().unwrap_or_else(PoisonError::into_inner).insert(value.to_owned());
    }
}

/// Hides the values of this process's and the configuration's credentials, and text that has the form of one.
pub fn redact(text: &str) -> String {
    let inherited = std::env::vars_os().filter_map(|(name, value)| {
        let value = value.into_string().ok()?;
        is_credential(name.to_str()?, &value).then_some(value)
    });
    let mut known: Vec<String> = inherited.collect();
    known.extend(CONFIGURED.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned());
    known.retain(|value| value.len() >= SHORTEST_SECRET);
    // A value that holds another is replaced first, so that no part of it is left.
    known.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let text = known.iter().fold(text.to_owned(), |text, value| text.replace(value, HIDDEN));
    FORMS.iter().fold(text, |text, form| {
        form.replace_all(&text, format!("${{before}}{HIDDEN}${{after}}")).into_owned()
    })
}

/// Each pattern keeps its groups `before` and `after`, and hides what lies between them.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let (words, parts) = (SECRET_WORDS.join("|"), SECRET_PARTS.join("|"));
    let name = format!(r"(?:\b|_)(?:{words})(?:[_-][\w-]*)?|(?:{parts})[\w-]*");
    let patterns = [
        &format!(r#"(?i-u)(?<before>(?:{name})=)(?u:"[^"]*"|'[^']*'|[^\s&]+)"#),
        r"(?<before>://)[^\s/]+(?<after>@)",
        r"(?<before>[Bb]earer +)\S+",
        r"(?-u)\b(?:sk-|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.*-]{8,}",
    ];
    patterns.map(|pattern| Regex::new(pattern).expect("the pattern is a valid constant")).into()
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_known_by_its_name_or_by_a_password_in_its_address() {
        for name in ["GITHUB_TOKEN", "OPENAI_API_KEY", "SSH_AUTH_SOCK", "PGPASSWORD", "npm_config__authToken"]
        {
            assert!(is_credential(name, "x"), "{name}");
        }
        assert!(is_credential("DATABASE_URL", "postgres://me:word@db/app"));
        for name in ["PATH", "GIT_AUTHOR_NAME", "KEYBOARD", "PWD", "DATABASE_URL"] {
            assert!(!is_credential(name, "postgres://db/app@2"), "{name}");
        }
    }

    #[test]
    fn credentials_are_hidden_and_the_words_around_them_are_kept() {
        remember("SERVICE_TOKEN", "plain-words");
        remember("COLOUR", "turquoise");
        for (text, hidden) in [
            ("refused plain-words in turquoise", "refused [hidden] in turquoise"),
            ("API_KEY='a b' MODE=fast make", "API_KEY=[hidden] MODE=fast make"),
            (
                "curl --api-key=abc url=https://me:word@host/a",
                "curl --api-key=[hidden] url=https://[hidden]@host/a",
            ),
            ("401 for sk-ant-0123456789, task-0123456789", "401 for [hidden], task-0123456789"),
            ("Authorization: Bearer abc.def was refused", "Authorization: Bearer [hidden] was refused"),
        ] {
            assert_eq!(redact(text), hidden);
        }
    }
}
