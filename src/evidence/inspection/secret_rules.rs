//! Finds secrets in text by the rules of gitleaks, which the `secrets_scanner` crate carries.
//!
//! That crate's own scanner compiles a thousand patterns at its start, which takes seconds. Here a rule is
//! compiled when one of its keywords first turns up.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use secrets_scanner::entropy::shannon_entropy_bytes;
use secrets_scanner::rules::BUNDLED_RULES;
use secrets_scanner::rules::allowlist::CompiledAllowlist;
use secrets_scanner::rules::validation::{compile_bytes_regex, compile_regex};
use secrets_scanner::{GlobalAllowlist, RuleConfig, RulesetConfig};

use super::Pattern;
use crate::logging::LogFailure;
use crate::secrets::{self, HIDDEN};

/// These rules were written to have their matches confirmed over the network, and match too much without it.
const UNCONFIRMED_RULES: &str = "kingfisher.";
/// The rule set has no rule for a password in an address.
static PASSWORD_IN_ADDRESS: Pattern =
    Pattern::new(r#"\b[a-z][a-z0-9+]*://[\w.%-]*:([^\s/@'"`<>{}$]{8,})@([\w.-]+)"#);
static PLACEHOLDER: Pattern =
    Pattern::new(r"(?i)pass|secret|example|changeme|localhost|^127\.|\.(?:test|invalid)$|xxx|\*\*\*");
/// The end of an output can hold the body of a private key without its first line.
static LINE_OF_A_KEY: Pattern = Pattern::new(r"^[A-Za-z0-9+/]{64,76}$");

static RULES: LazyLock<RuleSet> = LazyLock::new(RuleSet::bundled);

pub struct Secret {
    pub rule: &'static str,
    pub bytes: Range<usize>,
}

struct RuleSet {
    rules: Vec<Rule>,
    exceptions: Vec<GlobalAllowlist>,
    compiled_exceptions: OnceLock<Vec<CompiledAllowlist>>,
}

struct Rule {
    config: RuleConfig,
    regex: OnceLock<Option<Regex>>,
    exceptions: OnceLock<Vec<CompiledAllowlist>>,
}

impl RuleSet {
    fn bundled() -> Self {
        let config: RulesetConfig =
            toml::from_str(BUNDLED_RULES).expect("the crate checks its rules when it is built");
        let rules = config.rules.into_iter().filter(|rule| !rule.id.starts_with(UNCONFIRMED_RULES));
        let mut rules: Vec<Rule> = rules
            .map(|config| Rule { config, regex: OnceLock::new(), exceptions: OnceLock::new() })
            .collect();
        // A rule that knows the secret's kind is asked first.
        rules.sort_by_key(|rule| rule.config.id.starts_with("generic"));
        let exceptions = config.allowlist.into_iter().chain(config.allowlists).collect();
        Self { rules, exceptions, compiled_exceptions: OnceLock::new() }
    }

    fn exceptions(&self) -> &[CompiledAllowlist] {
        self.compiled_exceptions
            .get_or_init(|| self.exceptions.iter().map(CompiledAllowlist::compile_global_allowlist).collect())
    }
}

impl Rule {
    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let source = self.config.regex.as_deref()?;
            // A few patterns need Unicode, or have braces that only Go takes as they are.
            let plain = RegexBuilder::new(source).unicode(false).build();
            plain.or_else(|_| compile_bytes_regex(source)).or_log("compile a rule for secrets")
        };
        self.regex.get_or_init(compile).as_ref()
    }

    fn exceptions(&self) -> &[CompiledAllowlist] {
        let compile = |list| CompiledAllowlist::compile_rule_allowlist(list, &self.config.id);
        self.exceptions.get_or_init(|| self.config.allowlists.iter().map(compile).collect())
    }

    fn applies_to(&self, path: &str) -> bool {
        self.config.path.as_deref().is_none_or(|paths| compile_regex(paths).is_ok_and(|it| it.is_match(path)))
    }

    fn find(&self, path: &str, text: &[u8]) -> Vec<Range<usize>> {
        let matches = self.regex().into_iter().flat_map(|regex| regex.captures_iter(text));
        let secret = |found: regex::bytes::Captures| {
            let whole = found.get(0)?;
            let group = self.config.secret_group.and_then(|group| found.get(group));
            let secret =
                group.or_else(|| found.iter().skip(1).flatten().find(|it| !it.is_empty())).unwrap_or(whole);
            if self.config.entropy.is_some_and(|least| shannon_entropy_bytes(secret.as_bytes()) <= least) {
                return None;
            }
            let is_break = |byte: &u8| *byte == b'\n';
            let start = text[..whole.start()].iter().rposition(is_break).map_or(0, |at| at + 1);
            let end =
                text[secret.end()..].iter().position(is_break).map_or(text.len(), |at| secret.end() + at);
            let excepts = |list: &CompiledAllowlist| {
                list.evaluate(path, &text[start..end], whole.as_bytes(), secret.as_bytes())
            };
            let is_exception =
                self.exceptions().iter().any(excepts) || RULES.exceptions().iter().any(excepts);
            (!is_exception && self.applies_to(path)).then(|| secret.range())
        };
        matches.filter_map(secret).collect()
    }
}

/// Returns the secrets in the order of the text. No two overlap.
pub fn find(path: &str, text: &str) -> Vec<Secret> {
    let mut found: Vec<Secret> = Vec::new();
    let mut add = |rule, bytes: Range<usize>| {
        if !found.iter().any(|other| other.bytes.start < bytes.end && bytes.start < other.bytes.end) {
            found.push(Secret { rule, bytes });
        }
    };
    if has_token(text) {
        let lowercase = text.to_ascii_lowercase();
        for rule in &RULES.rules {
            if rule.config.keywords.iter().any(|word| lowercase.contains(&word.to_ascii_lowercase())) {
                for bytes in rule.find(path, text.as_bytes()) {
                    add(rule.config.id.as_str(), bytes);
                }
            }
        }
    }
    let addresses = text.contains("://").then(|| PASSWORD_IN_ADDRESS.regex().captures_iter(text.as_bytes()));
    for address in addresses.into_iter().flatten() {
        let is_placeholder = |group| PLACEHOLDER.regex().is_match(&address[group]);
        if let Some(password) = address.get(1).filter(|it| shannon_entropy_bytes(it.as_bytes()) >= 3.0)
            && !is_placeholder(1)
            && !is_placeholder(2)
        {
            add("password-in-address", password.range());
        }
    }
    found.retain(|secret| text.get(secret.bytes.clone()).is_some());
    found.sort_by_key(|secret| secret.bytes.start);
    found
}

/// Tells whether [`find`] could find anything in the text, or in some of its lines.
pub fn may_hold_secret(text: &str) -> bool {
    text.contains("://") || has_token(text)
}

/// Most changes have no word that could be a key, and then the rules need not even be read.
fn has_token(text: &str) -> bool {
    let is_break =
        |byte: &u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'-' | b'+' | b'/' | b'=' | b'.');
    let mut words = text.as_bytes().split(is_break);
    words.any(|word| word.len() >= 20 || (word.len() >= 10 && word.iter().any(u8::is_ascii_digit)))
}

/// Hides whatever looks like a secret, and the credentials that helmroom knows.
pub fn mask(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in find("", &text).into_iter().rev() {
        text.replace_range(secret.bytes, HIDDEN);
    }
    let is_key = |line: &str| {
        LINE_OF_A_KEY.is_in(line) && line.contains(char::is_uppercase) && line.contains(char::is_lowercase)
    };
    let lines: Vec<&str> = text.lines().map(|line| if is_key(line) { HIDDEN } else { line }).collect();
    secrets::redact(&lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_with_a_pattern_compiles() {
        let with_pattern: Vec<&Rule> =
            RULES.rules.iter().filter(|rule| rule.config.regex.is_some()).collect();
        assert!(with_pattern.len() > 200);
        assert!(with_pattern.iter().all(|rule| rule.regex().is_some() && !rule.config.keywords.is_empty()));
    }

    #[test]
    fn placeholders_and_references_are_no_secrets() {
        for text in [
            "api_key = os.environ['SHOP_API_KEY_2024']",
            "token: ${{ secrets.RELEASE_TOKEN_V2 }}",
            "postgres://app:password123@db.internal/shop",
            "postgres://app:Zq81mfKx02Lw@localhost/shop",
        ] {
            assert!(find("settings.py", text).is_empty(), "{text}");
        }
        assert_eq!(
            mask("to postgres://app:Zq81mfKx02Lw@db.internal/shop"),
            "to postgres://[hidden]@db.internal/shop"
        );
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("secret_rules.rs"), |text| {
            find("settings.env", text);
            mask(text);
        });
    }
}
