//! Recognises credentials, so that they stay out of sandboxes and out of the log.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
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

const SECRET_PARTS: [&str; 10] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "CREDENTIAL",
    "ASKPASS",
    "WEBHOOK",
    "KUBECONFIG",
    "CUSTOM_HEADERS",
    "CONFIG_CONTENT",
];

/// A name with one of these as a word in it is a plain setting, if its value is a number or a switch.
const SETTING_WORDS: [&str; 12] = [
    "TOKENS",
    "TOKENIZERS",
    "MAX",
    "LIMIT",
    "TTL",
    "MS",
    "TIMEOUT",
    "USE",
    "SKIP",
    "DISABLE",
    "ENABLE",
    "BUILDKIT",
];
/// A name that ends in one of these is a plain setting.
const SETTING_ENDS: [&str; 5] =
    ["_REGION", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "_CA_BUNDLE", "_ENDPOINT_URL"];

/// Hiding a shorter value, such as `1` or `true`, would garble the text around it.
const SHORTEST_SECRET: usize = 6;
pub const HIDDEN: &str = "[hidden]";

/// The credentials that the configuration sets.
static CONFIGURED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Each entry is one way to write the password of a proxy, and the text that replaces it.
static PROXY_PASSWORDS: LazyLock<Mutex<BTreeSet<(String, String)>>> = LazyLock::new(|| {
    let spellings = std::env::vars_os()
        .filter_map(|(name, value)| Some(proxy_password_spellings(name.to_str()?, value.to_str()?)));
    Mutex::new(spellings.flatten().collect())
});

pub fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let has_word = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    let is_count_or_switch =
        value.parse::<u32>().is_ok() || value.to_ascii_lowercase().parse::<bool>().is_ok();
    let is_setting = (is_count_or_switch && has_word(&SETTING_WORDS))
        || SETTING_ENDS.iter().any(|end| name.ends_with(end));
    let is_named_so = has_word(&SECRET_WORDS)
        || SECRET_PARTS.iter().any(|part| name.contains(part))
        || name.ends_with("_PWD");
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    (is_named_so && !is_setting)
        || authority.is_some_and(|authority| authority.contains('@'))
        || (names_proxy(&name) && value.contains('@'))
}

/// Returns whether the variable holds the address of a network proxy, as `https_proxy` and
/// `npm_config_proxy` do.
pub fn names_proxy(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "FTP_PROXY", "CONFIG_PROXY"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// The login in a proxy's address, with percent signs decoded.
#[derive(Clone, PartialEq, Eq)]
pub struct ProxyLogin {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

impl ProxyLogin {
    pub fn in_address(address: &str) -> Option<Self> {
        let (user, password) = written_login(address)?;
        Some(Self {
            user: percent_decode_str(user).collect(),
            password: percent_decode_str(password).collect(),
        })
    }

    /// Returns the word that follows `Basic` in a `Proxy-Authorization` header.
    pub fn as_basic(&self) -> String {
        BASE64_STANDARD.encode([&self.user[..], b":", &self.password].concat())
    }
}

/// Returns the user and the password as they are written. The address need not have a scheme.
fn written_login(address: &str) -> Option<(&str, &str)> {
    let (login, _) = address.split_once("://").map_or(address, |(_, rest)| rest).rsplit_once('@')?;
    Some(login.split_once(':').unwrap_or((login, "")))
}

fn proxy_password_spellings(name: &str, address: &str) -> Vec<(String, String)> {
    let login = written_login(address).zip(ProxyLogin::in_address(address));
    let Some(((_, written), login)) = login.filter(|_| names_proxy(name)) else { return Vec::new() };
    let mut spellings = vec![(login.as_basic(), HIDDEN.to_owned())];
    for password in [written.to_owned(), String::from_utf8_lossy(&login.password).into_owned()] {
        // A short password, or a plain word or number, is also part of other text, such as a program's events.
        let is_distinct = password.len() >= SHORTEST_SECRET
            && !password.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && !password.bytes().all(|byte| byte.is_ascii_digit());
        if is_distinct {
            spellings.push((password, HIDDEN.to_owned()));
        } else if !password.is_empty() {
            spellings.push((format!(":{password}@"), format!(":{HIDDEN}@")));
        }
    }
    spellings
}

/// Hides the passwords of proxies. Runs are given those, and programs quote them when a connection fails.
pub fn without_proxy_passwords(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for (spelling, hidden) in PROXY_PASSWORDS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        if text.contains(spelling) {
            text = text.replace(spelling, hidden).into();
        }
    }
    text
}

/// Makes [`redact`] hide this variable's value too, if it is a credential.
pub fn remember(name: &str, value: &str) {
    if is_credential(name, value) {
        CONFIGURED.lock().unwrap_or_else(PoisonError::into_inner).insert(value.to_owned());
        let spellings = proxy_password_spellings(name, value);
        PROXY_PASSWORDS.lock().unwrap_or_else(PoisonError::into_inner).extend(spellings);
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
    FORMS.iter().fold(without_proxy_passwords(&text).into_owned(), |text, form| {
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
    patterns.map(crate::pattern::regex).into()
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
    fn a_plain_setting_is_no_credential_whatever_its_name_has_in_it() {
        for (name, value) in [
            ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "64000"),
            ("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "300000"),
            ("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1"),
            ("TOKENIZERS_PARALLELISM", "False"),
            ("AWS_REGION", "eu-west-1"),
            ("AWS_PROFILE", "work"),
        ] {
            assert!(!is_credential(name, value), "{name}");
        }
        for (name, value) in [
            ("API_TOKENS", "abc,def"),
            ("PGPASSWORD", "123456"),
            ("AWS_ENDPOINT_URL", "https://me:word@store"),
            ("https_proxy", "me:word@proxy:3128"),
            ("ANTHROPIC_CUSTOM_HEADERS", "X-Key: abc"),
        ] {
            assert!(is_credential(name, value), "{name}");
        }
    }

    #[test]
    fn a_proxys_password_is_hidden_in_each_spelling_and_a_plain_word_only_in_an_address() {
        remember("HTTPS_PROXY", "http://ann:p%40ss-77@proxy:3128");
        remember("http_proxy", "bob:result@proxy:3128");
        let text = "p%40ss-77, p@ss-77, Basic YW5uOnBAc3MtNzc=, a result from bob:result@proxy";
        let hidden = "[hidden], [hidden], Basic [hidden], a result from bob:[hidden]@proxy";
        assert_eq!(without_proxy_passwords(text), hidden);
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

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("secrets.rs"), |text| {
            without_proxy_passwords(text);
            proxy_password_spellings("HTTPS_PROXY", text);
        });
    }
}
