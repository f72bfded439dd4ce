//! How each program will log in.

use super::*;

fn login_with(program: AgentProgram, files: &[(&str, &str)], variables: &[(&str, &str)]) -> Login {
    let folder = TempDir::new().unwrap();
    for (path, text) in files {
        write(&folder, path, text);
    }
    let variables = variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
    super::super::login(&program, &folder.path().join("home"), &variables.collect())
}

fn replacing(source: &str) -> Login {
    Login::Key { source: source.to_owned(), replaces_subscription: true }
}

#[test]
fn claudes_key_beats_its_subscription_wherever_either_is_kept() {
    let account = (".claude.json", r#"{"oauthAccount": {}}"#);
    assert_eq!(login_with(CLAUDE, &[], &[]), Login::Missing);
    assert_eq!(login_with(CLAUDE, &[], &[("ANTHROPIC_API_KEY", "k")]), Login::key("ANTHROPIC_API_KEY"));
    assert_eq!(login_with(CLAUDE, &[account], &[("ANTHROPIC_API_KEY", "")]), Login::Subscription);
    assert_eq!(login_with(CLAUDE, &[account], &[("ANTHROPIC_API_KEY", "k")]), replacing("ANTHROPIC_API_KEY"));
    let helper = (".claude/settings.json", r#"{"apiKeyHelper": "pass show key"}"#);
    assert_eq!(login_with(CLAUDE, &[account, helper], &[]), replacing("settings.json: apiKeyHelper"));
    assert_eq!(login_with(CLAUDE, &[account], &[("CLAUDE_CODE_USE_BEDROCK", "1")]), Login::Unknown);
}

#[test]
fn logins_in_a_keychain_and_closed_ones_are_recognized() {
    let keyring = (".codex/config.toml", "cli_auth_credentials_store = \"keyring\"");
    assert_eq!(login_with(CODEX, &[keyring], &[]), Login::OutOfReach { variable: "CODEX_API_KEY" });
    let plan = (".codex/auth.json", r#"{"tokens": {}}"#);
    assert_eq!(login_with(CODEX, &[plan], &[("CODEX_API_KEY", "k")]), replacing("CODEX_API_KEY"));

    let chosen = |kind| json!({"security": {"auth": {"selectedType": kind}}}).to_string();
    let gemini = |kind, variables| login_with(GEMINI, &[(".gemini/settings.json", &chosen(kind))], variables);
    assert_eq!(gemini("gemini-api-key", &[]), Login::OutOfReach { variable: "GEMINI_API_KEY" });
    assert_eq!(gemini("gemini-api-key", &[("GEMINI_API_KEY", "k")]), Login::key("GEMINI_API_KEY"));
    assert!(matches!(gemini("oauth-personal", &[]), Login::Discontinued { .. }));
    let qwen = login_with(QWEN, &[(".qwen/settings.json", &chosen("qwen-oauth"))], &[]);
    assert!(matches!(qwen, Login::Discontinued { .. }));
}

#[test]
fn a_codex_profile_adds_its_host_and_its_key() {
    let folder = TempDir::new().unwrap();
    let provider =
        "[model_providers.own]\nbase_url = \"https://llm.example.com/v1\"\nenv_key = \"OWN_KEY\"\n";
    write(&folder, ".codex/work.config.toml", provider);
    let needs = needs(&CODEX, &folder.path().join("home"), &BTreeMap::new());
    assert!(needs.hosts.contains(&"llm.example.com".into()) && needs.variables.contains(&"OWN_KEY".into()));
}
